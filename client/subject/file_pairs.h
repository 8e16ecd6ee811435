/* Finds the source files of one profile in another, where several have one basename. */
#ifndef PCSAMP_SUBJECT_FILE_PAIRS_H
#define PCSAMP_SUBJECT_FILE_PAIRS_H

#include "client/subject/subject.h"

/* Gives a file that both have the same id in the labels of both. Their facts stay as they are. */
void file_pairs_align(struct subject *old, struct subject *new);

#endif
