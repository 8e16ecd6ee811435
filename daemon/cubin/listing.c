#include "daemon/cubin/listing.h"

#include <inttypes.h>

enum {
    INSTRUCTION_SIZE = 16 /* from sm_70 on */
};

/* Names come from the cubin, and must neither split a row nor drive the terminal. */
static void print_escaped(FILE *stream, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f) /* a C1 control in UTF-8 */
            fprintf(stream, "\\xc2\\x%02x", *++at);
        else if (*at < ' ' || *at == 0x7f || *at == '\\')
            fprintf(stream, "\\x%02x", *at);
        else
            putc_unlocked(*at, stream);
    }
}

static void print_instruction(FILE *stream, const struct line_table *table,
                              const struct cubin_function *function, uint64_t offset)
{
    struct line_position position;

    print_escaped(stream, function->name);
    fprintf(stream, "\t0x%" PRIx64, offset);
    if (!line_table_find(table, function->index, offset, &position)) {
        fputs("\t\t\t\n", stream);
        return;
    }
    do {
        fputc('\t', stream);
        print_escaped(stream, position.file);
        fprintf(stream, "\t%" PRIu32 "\t", position.line);
        print_escaped(stream, position.function);
    } while (line_table_caller(table, &position));
    fputc('\n', stream);
}

void listing_print(FILE *stream, const struct cubin *cubin, const struct line_table *table)
{
    for (size_t i = 0; i < cubin->function_count; i++) {
        const struct cubin_function *function = &cubin->functions[i];

        if (function != function->owner)
            continue;
        for (uint64_t at = 0; at < function->size && !ferror(stream); at += INSTRUCTION_SIZE)
            print_instruction(stream, table, function, at);
    }
}
