/*
 * What the kernel has mapped at an address. Unlike the loader, it knows a module's inode and its
 * path after a chdir or a rename, and asking it holds up no dlopen.
 */
#ifndef PCSAMP_INJECT_NATIVE_MAPPINGS_H
#define PCSAMP_INJECT_NATIVE_MAPPINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAPPINGS_MOST = 32,
};

struct mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
};

struct mappings {
    /* The one that holds the address. The rest means something only if it is a file's code. */
    struct mapping found;
    bool is_file_code;
    bool is_deleted;
    uint64_t device;
    uint64_t inode;
    char path[PATH_MAX];
    /* The readable mappings of that file around it. */
    struct mapping parts[MAPPINGS_MOST];
    size_t count;
};

/* -ENOENT if nothing is mapped there. */
int mappings_find(struct mappings *mappings, uintptr_t address);
/* Where `size` bytes at the file's `offset` lie in memory. */
bool mappings_locate(const struct mappings *mappings, uint64_t offset, size_t size,
                     uint64_t *address);

#endif
