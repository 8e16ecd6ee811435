/* top's tables of what only PC samples tell: lines and stall reasons. */
#ifndef PCSAMP_CLIENT_VIEWS_TOP_SAMPLED_H
#define PCSAMP_CLIENT_VIEWS_TOP_SAMPLED_H

#include "client/options/options.h"
#include "client/views/table.h"

/* `by` is BY_LINE or BY_STALL. */
void sampled_print(struct printer *printer, const struct profile *profile, enum grouping by);

#endif
