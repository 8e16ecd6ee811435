#include "client/views/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    STALLS_SHOWN = 3,
    /* Below this, a share of the samples can be off by more than ten points. */
    SAMPLES_ENOUGH = 100,
};

unsigned table_number(struct basis basis, enum operation kind)
{
    return basis_number(basis) + (kind == OPERATION_KERNEL ? 0 : BASIS_COUNT);
}

struct basis table_basis(unsigned number)
{
    return basis_numbered(number % BASIS_COUNT);
}

bool table_holds_kernels(unsigned number)
{
    return number < BASIS_COUNT;
}

struct rank **tables_add(struct tables *tables, unsigned number,
                         const struct profile_sample *sample)
{
    return &ranking_add(&tables->of[number], "", sample)->parts;
}

void tables_sort(struct tables *tables)
{
    for (unsigned i = 0; i < TABLE_COUNT; i++)
        ranking_sort(&tables->of[i], VALUE_NANOSECONDS);
}

void tables_release(struct tables *tables)
{
    for (unsigned i = 0; i < TABLE_COUNT; i++)
        ranking_release(&tables->of[i]);
}

bool cutoff_admits(struct cutoff *cutoff, const struct rank *row, const struct rank *table,
                   uint64_t limit)
{
    /* Samples without time rank last, however many they are. */
    bool timeless = row->values[VALUE_NANOSECONDS] == 0 &&
                    row->values[VALUE_SAMPLES] > table->values[VALUE_SAMPLES] / 20;

    if (cutoff->shown < limit || timeless) {
        cutoff->shown++;
        return true;
    }
    cutoff->left_out++;
    for (size_t value = 0; value < VALUE_COUNT; value++)
        cutoff->values[value] += row->values[value];
    return false;
}

static const char *label(const struct profile *profile, const struct profile_sample *sample,
                         const char *key)
{
    const char *value = profile_label(profile, sample, key);

    return value ? value : "";
}

char *table_place(const struct profile *profile, const struct profile_sample *sample)
{
    const char *file = profile_label(profile, sample, LABEL_SOURCE_FILE);
    const char *site = profile_label(profile, sample, LABEL_SITE_FILE);
    const char *line = label(profile, sample, LABEL_SOURCE_LINE);

    if (stack_is_folded(profile, sample))
        return must_strdup(FOLDED_AWAY);
    if (!file)
        return must_asprintf("(%s)", label(profile, sample, LABEL_SOURCE_STATUS));
    if (!site)
        return must_asprintf("%s:%s", file, line);
    return must_asprintf("%s:%s, inlined at %s:%s", file, line, site,
                         label(profile, sample, LABEL_SITE_LINE));
}

const char *table_stall(const struct profile *profile, const struct profile_sample *sample)
{
    const char *stall = profile_label(profile, sample, LABEL_STALL);

    return stall ? stall : stack_is_folded(profile, sample) ? FOLDED_AWAY : "unnamed";
}

double table_percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

void table_print_time(FILE *out, uint64_t nanoseconds, const struct rank *table)
{
    char time[24];

    fprintf(out, "%6.1f%% %10s", table_percent(nanoseconds, table->values[VALUE_NANOSECONDS]),
            text_duration(time, nanoseconds));
}

void table_print_stalls(FILE *out, const struct rank *row)
{
    const struct rank *stall = row->parts;

    for (int i = 0; stall && i < STALLS_SHOWN; i++, stall = stall->hh.next) {
        double share = table_percent(stall->values[VALUE_SAMPLES], row->values[VALUE_SAMPLES]);

        if (i == 0 || share >= 1)
            fprintf(out, "%s%s %.0f%%", i ? ", " : "", stall->key, share);
    }
}

void table_print_samples(FILE *out, const struct rank *row)
{
    uint64_t samples = row->values[VALUE_SAMPLES];

    fprintf(out, "%" PRIu64 " sample%s%s, %.0f%% not issued%s", samples, samples == 1 ? "" : "s",
            samples < SAMPLES_ENOUGH ? " (few)" : "",
            table_percent(row->values[VALUE_NOT_ISSUED], samples), row->parts ? ": " : "");
    table_print_stalls(out, row);
    fputc('\n', out);
}

void table_print_end(FILE *out, const struct cutoff *cutoff, const struct rank *table, int gap)
{
    if (cutoff->left_out > 0) {
        table_print_time(out, cutoff->values[VALUE_NANOSECONDS], table);
        fprintf(out, "%*sin %" PRIu64 " more (--limit 0 shows all)\n", gap, "", cutoff->left_out);
    }
    table_print_time(out, table->values[VALUE_NANOSECONDS], table);
    fprintf(out, "%*sin all\n", gap, "");
}

void printer_print_operation(struct printer *printer, const char *frame_name)
{
    char *name = names_operation(&printer->names, frame_name);

    fputs(name, printer->out);
    free(name);
}

void printer_finish(struct printer *printer)
{
    if (printer->names.shortened)
        fprintf(printer->out, "\nSome names are shortened; --full-names shows them whole.\n");
    names_release(&printer->names);
}
