/*
 * The library's only way to list the job's modules, and the guard around its other uses of the
 * dynamic loader. docs/loader.md has the rules. Each question holds the lock of the loader's list
 * for a moment.
 */
#ifndef PCSAMP_INJECT_LOADER_LOADER_H
#define PCSAMP_INJECT_LOADER_LOADER_H

#include "protocol/base/error.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loader_counts {
    uint64_t loads;
    uint64_t unloads;
};

/* `segments` is the loader's, and lasts as long as the module stays loaded. */
struct loader_module {
    uintptr_t bias;
    uintptr_t start, end;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

/*
 * Put these around dlopen, dlsym and their like: a child that is forked in the middle of one may
 * hang or abort in its own first dlopen. They nest. Entering waits for a fork and for any dlopen
 * that is under way, so it is for our own threads, and only while they hold up none of the job's.
 */
void loader_enter(void);
void loader_leave(void);
/* For a job's thread that will only ask this file's questions. Fails while another thread forks. */
bool loader_try_enter(void);
/* For pthread_atfork. A fork waits up to 2 s for our threads to leave the loader. */
bool loader_before_fork(void); /* whether it had to wait */
void loader_after_fork(bool in_child);
/* Since the last call. */
bool loader_has_held_a_fork(void);

/* dlopen, within that guard. Returns NULL with the loader's own words in the error. */
void *loader_open(const char *path, int flags, struct error *error);

/*
 * Passes each module's path, in the order of loading, until `visit` returns true; and tells whether
 * it did. The program's is empty. `visit` runs under the lock: it must not call the loader or wait.
 */
bool loader_each_path(bool (*visit)(const char *path, void *argument), void *argument);
/* The module that holds the address, such as the `l_ld` of its link map. */
bool loader_find(uintptr_t address, struct loader_module *module);
/* `handle` is dlopen's. */
bool loader_find_opened(void *handle, struct loader_module *module);
/*
 * How many modules have been unloaded. Another may since have taken their addresses, so a
 * description fits a walk only if this number was the same before the walk and after describing.
 */
uint64_t loader_unloads(void);
/* The addresses [start, end) of the module that holds `address_inside`. Reads no file. */
bool loader_module_range(const void *address_inside, uintptr_t *start, uintptr_t *end);

struct loader_counts loader_count(void);
/*
 * Whether the module at this address, which was found with that load bias, is surely the one that
 * was there when `since` was counted.
 */
bool loader_has_kept(struct loader_counts since, uintptr_t address, uintptr_t bias);

#endif
