/* A job's ranks or machines side by side, with collectives apart, to find a straggler. */
#ifndef PCSAMP_CLIENT_VIEWS_TOP_MEMBERS_H
#define PCSAMP_CLIENT_VIEWS_TOP_MEMBERS_H

#include "client/options.h"
#include "client/views/table.h"

/* `by` is BY_RANK or BY_NODE. */
void members_print(struct printer *printer, const struct profile *profile, enum grouping by);
bool members_span_hosts(const struct profile *profile);

#endif
