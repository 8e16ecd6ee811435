/*
 * Chooses which copies of NVIDIA's libraries the job gets. Nothing that is opened is closed, and
 * the job's later libraries get it in place of any other with its soname. So each is judged from
 * its file first. For our own threads, while they hold up none of the job's.
 */
#ifndef PCSAMP_INJECT_CUPTI_LIBRARIES_H
#define PCSAMP_INJECT_CUPTI_LIBRARIES_H

#include "inject/util/environment.h"

#include <stdbool.h>

#define LIBRARY_NVPERF "libnvperf_host.so"

/*
 * Opens the first fit one of candidates.h, preferring those that can sample. It has all of
 * `functions`, a list that ends in NULL. Otherwise the error tells why each was refused.
 */
void *library_open_cupti(const struct environment *environment, const char *const *functions,
                         struct error *error);
/* Makes LIBRARY_NVPERF mean the file beside `library`, and returns its handle. NULL with an error
 * if that file is missing or unfit, or if another is mapped. */
void *library_pin_nvperf(void *library, struct error *error);
/* Brings the file `name` beside `library` into the page cache, if there is one. */
void library_read_ahead(void *library, const char *name);
const char *library_path(void *library);
/* `stem` is a file's name up to its first dot or dash. */
bool library_is_mapped(const char *stem);

#endif
