/* One health report for many hosts or files. */
#ifndef PCSAMP_CLIENT_FACTS_HEALTH_SUM_H
#define PCSAMP_CLIENT_FACTS_HEALTH_SUM_H

#include "protocol/health/health.h"

/*
 * Adds a document of health_json() or health_digest(), of any release. `name` says where it is
 * from. `host`, unless NULL, replaces the name that a single daemon's report gives its machine.
 */
void health_absorb(struct health *sum, const json_t *document, const char *name, const char *host);
/* Fills a zeroed report from one such document, so that it renders just as the original did. */
void health_load(struct health *health, const json_t *document, const char *name);
void health_add_missing(struct health *sum, const char *name, bool is_host, const char *why);
/* The machine that the document is about; NULL if there are several, or it does not say. */
const char *health_sole_host(const json_t *document);
/* A counter's value in the document, or 0. */
json_int_t health_counted(const json_t *document, enum counter counter);

#endif
