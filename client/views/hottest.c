#include "client/views/hottest.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KERNELS_SHOWN = 10,
    LINES_SHOWN = 3,
    NAME_COLUMN = 41,
    COUNT_CELLS_WIDTH = 23,
    PLACE_WIDTH = 40,
};

/* Operation, then place, then stall reason. Without `by_line` there is one place. */
static void add_sample(struct tables *tables, const struct profile *profile,
                       const struct profile_sample *sample, bool by_line)
{
    struct stack stack = stack_split(profile, sample);
    struct rank **rows =
        tables_add(tables, table_number(basis_of(profile, sample), stack.kind), sample);
    struct rank *kernel = ranking_add(rows, profile->strings[stack.operation->name], sample);

    if (sample->values[VALUE_SAMPLES] == 0)
        return;

    char *place = by_line ? table_place(profile, sample) : NULL;
    ranking_add(&ranking_add(&kernel->parts, place ? place : "", sample)->parts,
                table_stall(profile, sample), sample);
    free(place);
}

static void print_lines(FILE *out, const struct rank *kernel)
{
    const struct rank *line = kernel->parts;

    for (int i = 0; line && i < LINES_SHOWN; i++, line = line->hh.next) {
        double share = table_percent(line->values[VALUE_SAMPLES], kernel->values[VALUE_SAMPLES]);

        if (i > 0 && share < 1)
            return;
        fprintf(out, "%*s%5.1f%%  %-*s  ", NAME_COLUMN, "", share, PLACE_WIDTH, line->key);
        table_print_stalls(out, line);
        fputc('\n', out);
    }
}

static void print_operation(struct printer *printer, const struct rank *row,
                            const struct rank *table)
{
    uint64_t nanoseconds = row->values[VALUE_NANOSECONDS];
    uint64_t executions = row->values[VALUE_EXECUTIONS];
    char runs[24] = "-";
    char mean[24] = "-";

    if (executions > 0) {
        snprintf(runs, sizeof(runs), "%" PRIu64, executions);
        text_duration(mean, nanoseconds / executions);
    }
    table_print_time(printer->out, nanoseconds, table);
    fprintf(printer->out, " %9s %10s  ", runs, mean);
    printer_print_operation(printer, row->key);
    if (nanoseconds == 0 && row->values[VALUE_SAMPLES] > 0)
        fprintf(printer->out, " (%" PRIu64 " samples without time)", row->values[VALUE_SAMPLES]);
    fputc('\n', printer->out);
}

static void print_heading(FILE *out, unsigned number, bool has_lines)
{
    bool kernels = table_holds_kernels(number);
    char basis[BASIS_TEXT_SIZE];

    fprintf(out, "\n%s by %s\n%7s %10s %9s %10s  %s%s\n",
            kernels ? "Hottest kernels" : "Copies and memsets",
            basis_describe(table_basis(number), basis), "SHARE", "TIME", "RUNS", "MEAN",
            kernels ? "KERNEL" : "OPERATION",
            has_lines ? ", and by its PC samples: lines, stall reasons" : "");
}

static void print_table(struct printer *printer, struct rank *table, unsigned number, bool by_line)
{
    struct cutoff cutoff = {0};
    FILE *out = printer->out;

    print_heading(out, number, by_line && table->values[VALUE_SAMPLES] > 0);
    for (struct rank *row = table->parts; row; row = row->hh.next) {
        if (!cutoff_admits(&cutoff, row, table, printer->limit))
            continue;
        print_operation(printer, row, table);
        ranking_sort(&row->parts, VALUE_SAMPLES);
        if (by_line) {
            print_lines(out, row);
        } else if (row->parts) {
            fprintf(out, "%*s", NAME_COLUMN + 2, "");
            table_print_samples(out, row->parts);
        }
    }
    if (!by_line)
        table_print_end(out, &cutoff, table, COUNT_CELLS_WIDTH);
    else if (cutoff.left_out > 0)
        fprintf(out, "%6.1f%% in %" PRIu64 " more\n",
                table_percent(cutoff.values[VALUE_NANOSECONDS], table->values[VALUE_NANOSECONDS]),
                cutoff.left_out);
}

static void print_tables(struct printer *printer, const struct profile *profile, bool by_line)
{
    struct tables tables = {0};

    for (size_t i = 0; i < profile->sample_count; i++)
        add_sample(&tables, profile, &profile->samples[i], by_line);
    tables_sort(&tables);
    for (unsigned i = 0; i < TABLE_COUNT; i++) {
        if (tables.of[i])
            print_table(printer, tables.of[i], i, by_line);
    }
    tables_release(&tables);
}

void hottest_print(FILE *out, const struct profile *profile)
{
    struct printer printer = {.out = out, .limit = KERNELS_SHOWN};

    names_learn(&printer.names, profile);
    print_tables(&printer, profile, true);
    if (profile->sample_count > 0)
        fputc('\n', out);
    names_release(&printer.names);
}

void hottest_print_stalls(struct printer *printer, const struct profile *profile)
{
    print_tables(printer, profile, false);
}
