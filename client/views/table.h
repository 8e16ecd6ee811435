/* What the text views' tables share: which samples go in one, their keys, and their cells. */
#ifndef PCSAMP_TABLE_H
#define PCSAMP_TABLE_H

#include "client/subject/names.h"
#include "client/views/basis.h"
#include "client/views/ranking.h"
#include "protocol/profile/stack.h"

#include <stdio.h>

/* Copies and memsets have tables of their own, after the kernels'. */
enum {
    TABLE_COUNT = 2 * BASIS_COUNT
};

/* By table number: the sums, with the rows as their parts, or NULL. Zero it. */
struct tables {
    struct rank *of[TABLE_COUNT];
};

struct printer {
    FILE *out;
    struct names names;
    uint64_t limit; /* rows in a table */
};

/* The rows that a table has printed, and those that it has left out. Zero it. */
struct cutoff {
    uint64_t shown, left_out;
    uint64_t values[VALUE_COUNT];
};

unsigned table_number(struct basis basis, enum operation kind);
struct basis table_basis(unsigned number);
bool table_holds_kernels(unsigned number);

/* Adds the sample to a table's sums. Returns the table's rows, for the caller to add it to. */
struct rank **tables_add(struct tables *tables, unsigned number,
                         const struct profile_sample *sample);
/* Largest time first. */
void tables_sort(struct tables *tables);
void tables_release(struct tables *tables);

/* Whether to print the next row; if not, it is added to the cutoff. */
bool cutoff_admits(struct cutoff *cutoff, const struct rank *row, const struct rank *table,
                   uint64_t limit);
/* "file:line", with where it is inlined, or else why it has none. For the caller to free. */
char *table_place(const struct profile *profile, const struct profile_sample *sample);
const char *table_stall(const struct profile *profile, const struct profile_sample *sample);
double table_percent(uint64_t part, uint64_t whole);

/* A row's first two cells, share and time. */
void table_print_time(FILE *out, uint64_t nanoseconds, const struct rank *table);
/* The leading ones among a row's parts, which are stall reasons and sorted by samples. */
void table_print_stalls(FILE *out, const struct rank *row);
/* The same, after the number of samples and their not-issued share, and with the line's end. */
void table_print_samples(FILE *out, const struct rank *row);
/* The rows that were left out, if any, and then the total. Each has two cells and `gap` blanks. */
void table_print_end(FILE *out, const struct cutoff *cutoff, const struct rank *table, int gap);

void printer_print_operation(struct printer *printer, const char *frame_name);
/* Says how to see whole names, if any was shortened, and releases the names. */
void printer_finish(struct printer *printer);

#endif
