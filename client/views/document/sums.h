/* The numbers that every part of an annotation has: Sums in page/types.js. */
#ifndef PCSAMP_CLIENT_VIEWS_DOCUMENT_SUMS_H
#define PCSAMP_CLIENT_VIEWS_DOCUMENT_SUMS_H

#include "client/analysis/tally.h"

#include <jansson.h>

/* A new object for `node`, with its share of `whole`. */
json_t *sums_json(const struct tally *node, const struct tally *whole);
/* A new array of its stall reasons with their samples, most first. */
json_t *sums_stalls(const struct tally *node);

/* Both take ownership of `value`, and abort if memory has run out. */
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);

#endif
