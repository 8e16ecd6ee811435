/* Records which host code makes each launch, and gives that stack to the launch's records. */
#ifndef PCSAMP_INJECT_STACK_STACKS_H
#define PCSAMP_INJECT_STACK_STACKS_H

#include "inject/loader/loader.h"
#include "inject/stack/autograd.h"
#include "inject/stack/graph_stacks.h"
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

/* It is never freed. */
struct stacks {
    struct queue *queue;
    atomic_bool on;
    atomic_uint recording;  /* counts `on`, and the stream captures whose launches are noted */
    atomic_uint generation; /* of native frames: moves on when addresses change their meaning */
    struct tree tree;
    struct launches launches;
    struct graph_stacks graphs;
    struct autograd autograd;
    enum pytorch_support pytorch;
    struct error pytorch_why;
    atomic_bool lacks_provenance;
    atomic_uint first_walks;                         /* native ones, beyond the budget */
    _Atomic(const struct interpreter *) interpreter; /* `found`, or NULL */
    uint64_t loads;               /* of libraries, when the collector last looked */
    atomic_uint_fast64_t threads; /* that have launched */
    struct unwind_budget common;  /* of later threads, in their first second */
    atomic_bool common_taken;

    struct extent cupti; /* set once, before `on` */
    /* These never change after stacks_prepare(). */
    bool prepared;
    struct error why_not;
    struct loader_counts first_counts; /* from before any walk */
    int parts;
    enum native_support native;
    struct extent library, gate, driver;
    struct interpreter found;
};

/* What a launch passes to CUPTI's callback. */
struct launch_call {
    uint32_t correlation;
    bool launches;        /* also a copy or a memset */
    const void *function; /* a kernel's handle, or NULL */
    uint32_t graph;       /* these two as in struct launch */
    struct launch_time time;
};

/* In cuInit, on a zeroed struct. The addresses are any inside those libraries, or NULL. */
void stacks_prepare(struct stacks *stacks, struct queue *queue, const char *setting,
                    const void *gate, const void *driver);

/* From the collector's thread. */
void stacks_begin(struct stacks *stacks, const void *cupti);
void stacks_tick(struct stacks *stacks);
void stacks_end(struct stacks *stacks);

/* From any thread: some of the job's compiled code names no lines. Later captures are told too. */
void stacks_report_no_provenance(struct stacks *stacks);

/* On the job's thread, as any call of the driver begins. */
void stacks_note_call(struct stacks *stacks, const struct launch_call *call);
/* The calling thread's, for a graph's node or a span. `prepared` must be set, but not `on`. */
struct host_stack stacks_record(struct stacks *stacks);
/* From any thread. `node` is a record's id in its graph, or 0; `kernel` is its name, or NULL. */
struct launch stacks_find(struct stacks *stacks, uint32_t correlation, uint64_t node,
                          const char *kernel);

#endif
