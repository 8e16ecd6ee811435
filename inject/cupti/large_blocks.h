/*
 * At a module's first launch after an attach, CUPTI copies its cubin to the job's heap, on the
 * job's thread: some 130 MB for PyTorch. That would cost the job twice.
 *
 * - Most of the time goes to page faults, also in memory that was used before, once the job has
 *   forked. One system call maps the pages in a half to a fifth of the time.
 * - The heap keeps the pages when CUPTI frees them, and every later fork has to copy their tables.
 *   malloc_trim() would stall a job with a large heap of its own, so only these are given back.
 */
#ifndef PCSAMP_INJECT_CUPTI_LARGE_BLOCKS_H
#define PCSAMP_INJECT_CUPTI_LARGE_BLOCKS_H

#include <stdbool.h>

/* Makes that one library map the pages of a large copy or fill before it writes them. */
void large_blocks_install(void *library);
/* Whether a large block that it frees gives its pages back to the system. Any thread may call. */
void large_blocks_give_back(bool giving);

#endif
