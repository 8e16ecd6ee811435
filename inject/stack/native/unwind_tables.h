/*
 * Finds the unwind information of an address for our private copy of libgcc's unwinder, by defining
 * the function through which it asks. libgcc's own would list the modules with dl_iterate_phdr, or
 * need glibc 2.35.
 */
#ifndef PCSAMP_INJECT_STACK_NATIVE_UNWIND_TABLES_H
#define PCSAMP_INJECT_STACK_NATIVE_UNWIND_TABLES_H

#include "inject/stack/native/native.h"

/* Before any walk, and not during one. */
enum native_support unwind_tables_prepare(void);

#endif
