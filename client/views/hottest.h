/* The hottest kernels of a profile, and then its copies and memsets. */
#ifndef PCSAMP_CLIENT_VIEWS_HOTTEST_H
#define PCSAMP_CLIENT_VIEWS_HOTTEST_H

#include "client/views/table.h"

/* For run: each with its hottest lines and their stall reasons. Nothing for an empty profile. */
void hottest_print(FILE *out, const struct profile *profile);
/* For top: each with its stall reasons. */
void hottest_print_stalls(struct printer *printer, const struct profile *profile);

#endif
