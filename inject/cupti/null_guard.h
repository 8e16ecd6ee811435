/*
 * cuptiPCSamplingGetData of CUPTI 13.0 has a race with CUPTI's own decoder threads: now and then it
 * passes strdup() the name of a PC that has none yet, and the job crashes. If strdup() fails
 * instead, the call returns CUPTI_ERROR_OUT_OF_MEMORY and keeps its data for the next.
 */
#ifndef PCSAMP_INJECT_CUPTI_NULL_GUARD_H
#define PCSAMP_INJECT_CUPTI_NULL_GUARD_H

#include <stdbool.h>

/* Makes strdup(NULL) return NULL within that one library. Returns false if it found no such import.
 */
bool null_guard_install(void *library);
/* How often it has, so far. Any thread may call. */
unsigned null_guard_catches(void);

#endif
