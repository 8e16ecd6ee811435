/* Shows how two profiles were taken, and where that differs. */
#ifndef PCSAMP_CLIENT_VIEWS_DIFF_CONDITIONS_H
#define PCSAMP_CLIENT_VIEWS_DIFF_CONDITIONS_H

#include "client/analysis/analysis.h"
#include "client/input/input.h"

/* Prints both preambles, with shared lines once, and a warning for each difference. */
void conditions_print(FILE *out, const struct input inputs[static 2],
                      const struct analysis analyses[static 2]);

#endif
