/* Chooses which copies of NVIDIA's libraries the job gets. Nothing that is opened is closed. */
#ifndef PCSAMP_INJECT_LIBRARIES_H
#define PCSAMP_INJECT_LIBRARIES_H

#include "inject/environment.h"

#include <stdbool.h>

/*
 * The first of: PCSAMP_CUPTI; one that the job has mapped; the one beside the job's CUDA runtime;
 * the loader's; a toolkit's. Returns NULL with the error set.
 */
void *library_open_cupti(const struct environment *environment, struct error *error);
/* Makes the bare name `name` mean the file beside `library`, or refuses if another is mapped. */
int library_pin_beside(void *library, const char *name, struct error *error);
const char *library_path(void *library);
/* `stem` is a file's name up to its first dot or dash. */
bool library_is_mapped(const char *stem);

#endif
