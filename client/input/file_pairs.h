/* Finds the source files of one profile in another, where several have one basename. */
#ifndef PCSAMP_CLIENT_INPUT_FILE_PAIRS_H
#define PCSAMP_CLIENT_INPUT_FILE_PAIRS_H

#include "client/input/input.h"

/* Gives a file that both have the same id in the labels of both. Their facts stay as they are. */
void file_pairs_align(struct input *old, struct input *new);

#endif
