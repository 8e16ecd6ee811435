/*
 * pcsamp-cubin: reads a cubin's line table, for people and as the daemon's worker.
 *
 * A PC sample names a function by its .symtab index, and an offset into it. The library sends a
 * trimmed cubin, this program turns that into the flat table of table_format.h, and the daemon
 * checks the table and searches it with line_table.c. Parsing has its own process because the
 * bytes come from a job, and libdwarf can be made to allocate 300 times its input and does not
 * survive running out of memory. The steps, and what is peculiar to cubins in each:
 *
 *   cubin.c          Every function's rows start at address 0, and only a relocation tells whose
 *                    they are. It applies those, with the section's number in the upper half.
 *   line_program.c   A unit with inlining ends its header with a 4-byte base in .debug_str, which
 *                    libdwarf would execute. Extended opcode 0x90, which libdwarf ignores, gives
 *                    the call site's row number and the offset of the inlined function's name.
 *   name_base.c      For sm_90, nvlink leaves all those bases at 0.
 *   debug_object.c   -lineinfo writes no .debug_info.
 *   line_rows.c      It reads libdwarf's rows, and fails unless line_program.c found as many.
 *   line_map.c       ptxas can write a row twice and number it once. The linker leaves a dropped
 *                    function's rows behind, with no relocation. Helpers and __noinline__
 *                    functions are copied into their caller's section as $caller$name, so a row
 *                    ends where its function ends.
 *
 * Where rows share an address the last one counts, and line 0 means no line. Paths stay as they
 * were recorded. A line table that contradicts itself fails the whole cubin. libdwarf 20210528 and
 * 2.1.0 both work.
 */
#include "daemon/cubin/confine.h"
#include "daemon/cubin/input.h"
#include "daemon/cubin/listing.h"
#include "daemon/cubin/table_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2
};

static const char help[] =
    "Usage: pcsamp-cubin lines FILE\n"
    "       pcsamp-cubin table < FILE > TABLE\n"
    "\n"
    "Reads the line table of a cubin.\n"
    "\n"
    "  lines FILE   Print a row for each instruction, with tabs between its columns:\n"
    "               function, offset, file, line and source function, and then the\n"
    "               file, line and function of each call site that it was inlined at.\n"
    "               FILE may be - for standard input.\n"
    "  table        Turn the cubin on standard input into the binary table that\n"
    "               pcsampd looks lines up in.\n"
    "\n"
    "  -h, --help     Print this text.\n"
    "  -V, --version  Print the version.\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 wrong usage.\n";

/* Writes the result to standard output, and may take the table's bytes over. */
typedef int output_function(const struct cubin *cubin, struct buffer *table, struct error *error);

static int output_table(const struct cubin *cubin, struct buffer *table, struct error *error)
{
    (void)cubin;
    (void)error;
    fwrite(table->data, 1, table->size, stdout);
    return 0;
}

static int output_lines(const struct cubin *cubin, struct buffer *table, struct error *error)
{
    struct line_table *opened;
    int status = line_table_open(table->data, table->size, &opened);

    *table = (struct buffer){0};
    if (status < 0)
        return error_set(error, status, "cannot open its table: %s", strerror(-status));
    listing_print(stdout, cubin, opened);
    if (!line_table_has_lines(opened))
        fputs("pcsamp-cubin: the cubin has no line table; compile it with -lineinfo\n", stderr);
    line_table_destroy(opened);
    return 0;
}

static int convert(int fd, output_function *output, struct error *error)
{
    struct buffer image = {0};
    struct buffer table = {0};
    struct cubin cubin = {0};
    int status = input_read(fd, &image, error);

    if (status == 0)
        status = cubin_open(&cubin, &image, error);
    if (status == 0)
        status = table_write(&cubin, &table, error);
    if (status == 0)
        status = output(&cubin, &table, error);
    buffer_release(&table);
    cubin_close(&cubin);
    buffer_release(&image);
    return status;
}

static int fail(const char *subject, const char *cause)
{
    /* Some of libdwarf's messages have line breaks. */
    fprintf(stderr, "pcsamp-cubin: %s: ", subject);
    for (; *cause; cause++)
        fputc(*cause == '\n' ? ' ' : *cause, stderr);
    fputc('\n', stderr);
    return EXIT_FAILURE;
}

static int finish_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail("cannot write to standard output", strerror(errno));
    return EXIT_SUCCESS;
}

static int wrong_usage(const char *cause)
{
    fprintf(stderr, "pcsamp-cubin: %s; see `pcsamp-cubin --help`\n", cause);
    return EXIT_USAGE;
}

static int run_lines(const char *path)
{
    struct error error;
    bool is_stdin = strcmp(path, "-") == 0;

    if (path[0] == '-' && !is_stdin)
        return wrong_usage("`lines` takes no options");

    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(path, strerror(errno));
    int status = convert(fd, output_lines, &error);
    close(fd);
    return status < 0 ? fail(is_stdin ? "cubin" : path, error.text) : finish_output();
}

static int run_table(void)
{
    struct error error;

    if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
        return wrong_usage("`table` reads and writes binary data, so redirect both or use `lines`");
    if (confine_process(&error) < 0)
        return fail("table", error.text);
    if (convert(STDIN_FILENO, output_table, &error) < 0)
        return fail("cubin", error.text);
    return finish_output();
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            fputs(help, stdout);
            return finish_output();
        }
        if (strcmp(argv[i], "--version") == 0 || strcmp(argv[i], "-V") == 0) {
            puts("pcsamp-cubin " PCSAMP_VERSION);
            return finish_output();
        }
    }
    if (argc > 1 && strcmp(argv[1], "lines") == 0)
        return argc == 3 ? run_lines(argv[2]) : wrong_usage("`lines` takes one file");
    if (argc > 1 && strcmp(argv[1], "table") == 0)
        return argc == 2 ? run_table() : wrong_usage("`table` takes its cubin on standard input");
    return wrong_usage("the command must be `lines` or `table`");
}
