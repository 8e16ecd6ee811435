#include "client/views/top/sampled.h"

#include <stdlib.h>

enum {
    NAME_COLUMN = 20
};

/* A line is kept by kernel, since files are known only by basename. */
static const char *kernel_of(const struct tally *place)
{
    return place->key.parent->key.parent->key.name;
}

static int compare_rows(const struct tally *a, const struct tally *b)
{
    int order = tally_compare(a, b);

    if (order || a->key.kind != TALLY_PLACE || b->key.kind != TALLY_PLACE)
        return order;
    return strcmp(kernel_of(a), kernel_of(b));
}

static bool is_row(const struct tally *node, const struct tally *table, enum grouping by)
{
    if (node->key.kind == TALLY_PLACE)
        return node->key.parent->key.parent->key.parent == table;
    if (node->key.parent != table)
        return false;
    if (node->key.kind == TALLY_UNSAMPLED)
        return node->values[VALUE_NANOSECONDS] > 0;
    return by == BY_STALL && node->key.kind == TALLY_STALL;
}

static struct tally_list rows_of(const struct analysis *analysis, const struct tally *table,
                                 enum grouping by)
{
    struct tally_list rows = {0};

    for (const struct tally *node = analysis->tree.nodes; node; node = node->hh.next) {
        if (is_row(node, table, by))
            tally_list_add(&rows, node);
    }
    tally_list_sort(&rows, compare_rows);
    return rows;
}

static void print_line(struct printer *printer, const struct tally *row)
{
    fprintf(printer->out, "  %s in ", row->key.name);
    printer_print_operation(printer, kernel_of(row));
    fprintf(printer->out, "\n%*s", NAME_COLUMN + 2, "");
    table_print_samples(printer->out, row);
}

static void print_stall(struct printer *printer, const struct tally *row)
{
    struct tally_list kernels = tally_children(row, TALLY_KERNEL);

    fprintf(printer->out, "  %-20s ", row->key.name);
    table_print_samples(printer->out, row);
    fprintf(printer->out, "%*s%.0f%% in ", NAME_COLUMN + 2, "",
            100 * tally_share(kernels.items[0], row));
    printer_print_operation(printer, kernels.items[0]->key.name);
    fputc('\n', printer->out);
    free(kernels.items);
}

static void print_table(struct printer *printer, const struct analysis *analysis,
                        const struct tally *table, enum grouping by)
{
    struct tally_list rows = rows_of(analysis, table, by);
    struct cutoff cutoff = {0};
    char account[ACCOUNT_TEXT_SIZE];

    fprintf(printer->out, "\n%s by their estimated part of the %s\n%7s %10s  %s\n",
            by == BY_LINE ? "Lines" : "Stall reasons", account_describe(table->key.number, account),
            "SHARE", "TIME", by == BY_LINE ? "LINE" : "STALL REASON");
    for (size_t i = 0; i < rows.count; i++) {
        const struct tally *row = rows.items[i];

        if (!cutoff_admits(&cutoff, row, table, printer->limit))
            continue;
        table_print_time(printer->out, row->values[VALUE_NANOSECONDS], table);
        if (row->key.kind == TALLY_UNSAMPLED)
            fprintf(printer->out, "  %s\n", row->key.name);
        else if (by == BY_LINE)
            print_line(printer, row);
        else
            print_stall(printer, row);
    }
    table_print_end(printer->out, &cutoff, table, 2);
    free(rows.items);
}

void sampled_print(struct printer *printer, const struct profile *profile, enum grouping by)
{
    struct analysis analysis;
    bool sampled = false;

    analysis_build(&analysis, profile, by == BY_LINE ? DETAIL_PLACES : DETAIL_STALLS);
    for (unsigned i = 0; i < ACCOUNT_COUNT; i++)
        sampled |= analysis.accounts[i] && analysis.accounts[i]->values[VALUE_SAMPLES] > 0;
    for (unsigned i = 0; sampled && i < ACCOUNT_COUNT; i++) {
        if (analysis.accounts[i] && account_holds_kernels(i))
            print_table(printer, &analysis, analysis.accounts[i], by);
    }
    if (!sampled)
        fprintf(printer->out,
                "\nThere are no PC samples, and so no lines or stall reasons. They need "
                "-t continuous, and short kernels a smaller --period-log2.\n");
    analysis_release(&analysis);
}
