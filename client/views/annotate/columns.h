/* An annotation's listings as columns of text. */
#ifndef PCSAMP_CLIENT_VIEWS_ANNOTATE_COLUMNS_H
#define PCSAMP_CLIENT_VIEWS_ANNOTATE_COLUMNS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Each returns whether it marked a count as too small. `lines` is a source's text by number. */
bool columns_print_lines(FILE *out, const json_t *rows, const json_t *lines);
bool columns_print_offsets(FILE *out, const json_t *offsets);

/* A share in an object, as a percentage. */
double json_percent(const json_t *object, const char *key);
/* The percentage of the samples in `sums` that one of its stall reasons has. */
double stall_percent(const json_t *sums, const json_t *stall);

#endif
