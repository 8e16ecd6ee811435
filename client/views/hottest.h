/* The hottest kernels of a profile, each with its hottest lines and their stall reasons. */
#ifndef PCSAMP_HOTTEST_H
#define PCSAMP_HOTTEST_H

#include "protocol/profile/profile.h"

#include <stdio.h>

/* Prints nothing for an empty profile. */
void hottest_print(FILE *out, const struct profile *profile);

#endif
