/* top --by rank and node: ranks or machines side by side, to find a straggler. */
#ifndef PCSAMP_CLIENT_VIEWS_TOP_RANKS_H
#define PCSAMP_CLIENT_VIEWS_TOP_RANKS_H

#include "client/input/input.h"
#include "client/views/table.h"

/* `by` is BY_RANK or BY_NODE. */
void ranks_print(struct printer *printer, const struct input *input, enum grouping by);
/* Whether the samples come from several machines. */
bool ranks_span_hosts(const struct profile *profile);

#endif
