/*
 * The true names of kernels that are launched after a module has been unloaded. Before 13.4 Update
 * 1, CUPTI's records can give such a kernel the name of one that is gone, until it is finalized.
 * Its launch callback and the driver have the right one. Any thread may call.
 */
#ifndef PCSAMP_INJECT_CUPTI_KERNEL_NAMES_H
#define PCSAMP_INJECT_CUPTI_KERNEL_NAMES_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct kernel_names {
    atomic_bool needed;   /* a module has been unloaded; until then nothing is noted */
    pthread_mutex_t lock; /* guards the rest; nothing nests in it */
    struct name_slot *slots;
    struct name_text *texts;
    size_t text_bytes;
};

void kernel_names_init(struct kernel_names *names);
/* A key is a launch's correlation id, or the id of a graph's node, whose high half is never 0. */
void kernel_names_note(struct kernel_names *names, uint64_t key, const char *name);
/* The name lasts until kernel_names_clear(). NULL if none was noted, or a later one took its place.
 */
const char *kernel_names_find(struct kernel_names *names, uint64_t key);
/* Once no record can come any more. */
void kernel_names_clear(struct kernel_names *names);

#endif
