#include "client/views/top/sampled.h"

#include <stdlib.h>

#define UNSAMPLED "(no PC samples)"

enum {
    NAME_COLUMN = 20
};

/* A line is kept by kernel, since files are known only by basename. No text holds a newline. */
static void add_sample(struct tables *tables, const struct profile *profile,
                       const struct profile_sample *sample, enum grouping by)
{
    struct stack stack = stack_split(profile, sample);
    const char *kernel = profile->strings[stack.operation->name];

    if (stack.kind != OPERATION_KERNEL)
        return;

    struct rank **rows =
        tables_add(tables, table_number(basis_of(profile, sample), stack.kind), sample);
    if (sample->values[VALUE_SAMPLES] == 0) {
        if (sample->values[VALUE_NANOSECONDS] > 0)
            ranking_add(rows, UNSAMPLED, sample);
    } else if (by == BY_STALL) {
        ranking_add(&ranking_add(rows, table_stall(profile, sample), sample)->parts, kernel,
                    sample);
    } else {
        char *place = table_place(profile, sample);
        char *key = must_asprintf("%s\n%s", place, kernel);

        ranking_add(&ranking_add(rows, key, sample)->parts, table_stall(profile, sample), sample);
        free(key);
        free(place);
    }
}

static void print_line(struct printer *printer, struct rank *row)
{
    const char *kernel = strchr(row->key, '\n');

    fprintf(printer->out, "  %.*s in ", (int)(kernel - row->key), row->key);
    printer_print_operation(printer, kernel + 1);
    fprintf(printer->out, "\n%*s", NAME_COLUMN + 2, "");
    ranking_sort(&row->parts, VALUE_SAMPLES);
    table_print_samples(printer->out, row);
}

static void print_stall(struct printer *printer, const struct rank *row)
{
    enum value by = row->values[VALUE_NANOSECONDS] ? VALUE_NANOSECONDS : VALUE_SAMPLES;
    struct rank sums = {0};

    memcpy(sums.values, row->values, sizeof(sums.values));
    fprintf(printer->out, "  %-20s ", row->key);
    table_print_samples(printer->out, &sums);
    fprintf(printer->out, "%*s%.0f%% in ", NAME_COLUMN + 2, "",
            table_percent(row->parts->values[by], row->values[by]));
    printer_print_operation(printer, row->parts->key);
    fputc('\n', printer->out);
}

static void print_table(struct printer *printer, struct rank *table, unsigned number,
                        enum grouping by)
{
    struct cutoff cutoff = {0};
    char basis[BASIS_TEXT_SIZE];

    fprintf(printer->out, "\n%s by their estimated part of the kernels' %s\n%7s %10s  %s\n",
            by == BY_LINE ? "Lines" : "Stall reasons", basis_describe(table_basis(number), basis),
            "SHARE", "TIME", by == BY_LINE ? "LINE" : "STALL REASON");
    for (struct rank *row = table->parts; row; row = row->hh.next) {
        if (!cutoff_admits(&cutoff, row, table, printer->limit))
            continue;
        table_print_time(printer->out, row->values[VALUE_NANOSECONDS], table);
        if (!row->parts)
            fprintf(printer->out, "  %s\n", row->key);
        else if (by == BY_LINE)
            print_line(printer, row);
        else
            print_stall(printer, row);
    }
    table_print_end(printer->out, &cutoff, table, 2);
}

void sampled_print(struct printer *printer, const struct profile *profile, enum grouping by)
{
    struct tables tables = {0};
    bool sampled = false;

    for (size_t i = 0; i < profile->sample_count; i++) {
        add_sample(&tables, profile, &profile->samples[i], by);
        sampled |= profile->samples[i].values[VALUE_SAMPLES] > 0;
    }
    tables_sort(&tables);
    for (unsigned i = 0; sampled && i < TABLE_COUNT; i++) {
        if (tables.of[i])
            print_table(printer, tables.of[i], i, by);
    }
    if (!sampled)
        fprintf(printer->out,
                "\nThere are no PC samples, and so no lines or stall reasons. They need "
                "-t continuous, and short kernels a smaller --period-log2.\n");
    tables_release(&tables);
}
