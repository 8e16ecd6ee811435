/* Records which host code makes each launch, and gives that stack to the launch's records. */
#ifndef PCSAMP_INJECT_STACK_STACKS_H
#define PCSAMP_INJECT_STACK_STACKS_H

#include "inject/stack/launches.h"
#include "inject/stack/native/native.h"
#include "inject/stack/python/python.h"
#include "inject/stack/tree.h"
#include "inject/stack/unwind_budget.h"

#include <stdatomic.h>

struct interpreter {
    struct python python;
    struct extent code;
    enum python_support support;
    struct error why;
};

/* A zeroed struct with a queue is ready. It is never freed. */
struct stacks {
    struct queue *queue;
    atomic_bool on;
    atomic_uint generation; /* of native frames: moves on when addresses change their meaning */
    struct tree tree;
    struct launches launches;
    _Atomic(const struct interpreter *) interpreter; /* `found`, or NULL */
    uint64_t loads;               /* of libraries, when the collector last looked for one */
    atomic_uint_fast64_t threads; /* that have launched */
    struct unwind_budget common;  /* of later threads, in their first second */
    atomic_bool common_taken;

    /* These never change once it has been on. */
    bool prepared;
    int parts;
    enum native_support native;
    struct extent library, gate, cupti, driver;
    struct interpreter found;
};

/* Any addresses inside the libraries that a launch passes through, or NULL. */
struct callees {
    const void *gate, *cupti, *driver;
};

/* From the collector's thread. */
void stacks_begin(struct stacks *stacks, const char *setting, struct callees callees);
void stacks_tick(struct stacks *stacks);
void stacks_end(struct stacks *stacks);

/* On the job's thread, as any call of the driver begins. `launches` covers copies and memsets. */
void stacks_note_call(struct stacks *stacks, uint32_t correlation, bool launches);
/* From any thread. */
struct host_stack stacks_find(const struct stacks *stacks, uint32_t correlation);

#endif
