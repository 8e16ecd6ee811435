/*
 * What the kernel has mapped at an address. Unlike the loader, it knows a module's inode and its
 * path after a chdir or a rename, and asking it holds up no dlopen.
 */
#ifndef PCSAMP_INJECT_LOADER_MAPPINGS_H
#define PCSAMP_INJECT_LOADER_MAPPINGS_H

#include "inject/loader/image.h"

/* -ENOENT if nothing is mapped there. */
int mappings_find(struct mappings *mappings, uintptr_t address);

#endif
