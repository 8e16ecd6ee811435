/* Finds the source files of one profile in another, where several have one basename. */
#ifndef PCSAMP_CLIENT_INPUT_FILE_PAIRS_H
#define PCSAMP_CLIENT_INPUT_FILE_PAIRS_H

#include "client/input/input.h"

/* Relabels samples so that a file in both profiles has one id. The facts stay as they are. */
void file_pairs_align(struct input *old, struct input *new);

#endif
