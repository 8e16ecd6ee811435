/*
 * Finds the unwind information of an address for our private copy of libgcc's unwinder, by defining
 * the function through which it asks. libgcc's own would list the modules with dl_iterate_phdr, or
 * need glibc 2.35.
 *
 * With a private copy, no libgcc_s is loaded and the job's plays no part. Where the unwinder would
 * abort, the stack ends as truncated. From glibc 2.35 on the search uses _dl_find_object, which
 * takes no lock. Before that it takes the lock of the loader's list for each frame, so a launch is
 * skipped if it meets a fork, or holds the GIL: Python code that lists libraries could deadlock.
 */
#ifndef PCSAMP_INJECT_STACK_NATIVE_UNWIND_TABLES_H
#define PCSAMP_INJECT_STACK_NATIVE_UNWIND_TABLES_H

#include "inject/stack/native/native.h"

/* Before any walk, and not during one. */
enum native_support unwind_tables_prepare(void);

#endif
