/* How two profiles were taken, and whether that was alike. */
#ifndef PCSAMP_CONDITIONS_H
#define PCSAMP_CONDITIONS_H

#include "client/subject/subject.h"

/* Prints both preambles, with shared lines once, and a warning for each way in which they differ.
 */
void conditions_print(FILE *out, const struct subject subjects[static 2]);

#endif
