/*
 * Gets the cubins of graphs that were built before the attach. CUPTI does not replay old module
 * loads, but its callback passes a kernel's cubin when that kernel is launched or uploaded; here
 * that is called showing it. The driver cannot list an executable graph's nodes. So whenever the
 * job instantiates or updates a graph, one kernel of each of its modules is noted, and each kernel
 * under a conditional node. They are shown when the job next launches that graph, which proves that
 * they are still loaded. Without tracing, that also gets conditional nodes' kernels sampled.
 *
 * For the job's threads, from inside the gate, except where said.
 */
#ifndef PCSAMP_INJECT_HOOKS_GRAPHS_H
#define PCSAMP_INJECT_HOOKS_GRAPHS_H

#include "inject/cupti/graph_nodes.h"
#include "inject/cupti/launch_counts.h"
#include "inject/util/pauses.h"

enum showing {
    SHOW_NOTHING,
    SHOW_CONDITIONAL_KERNELS,
    SHOW_ALL_KERNELS,
};

enum graph_change {
    GRAPH_INSTANTIATED,
    GRAPH_UPDATED,
    GRAPH_CHILD_UPDATED,
};

struct graphs {
    struct pauses *pauses;
    struct conditionals conditionals;
    _Atomic enum showing showing;
    atomic_uint showings; /* counts its changes */
    atomic_uint attaches; /* counts CUPTI's initializations */
    atomic_bool has_loops;
    atomic_bool nodes_updated; /* a launch no longer proves that a noted kernel is loaded */
    pthread_mutex_t lock;      /* guards the rest; nothing nests in it */
    struct graph *table;       /* oldest first, and the first to give way */
    size_t bytes;
};

void graphs_init(struct graphs *graphs, struct pauses *pauses);
void graphs_note(struct graphs *graphs, CUgraphExec runnable, CUgraph graph,
                 enum graph_change change);
/* After an update of one kernel node. */
void graphs_note_kernel(struct graphs *graphs, CUgraphExec runnable, struct kernel_node kernel);
void graphs_forget(struct graphs *graphs, CUgraphExec runnable);
/* Before an unload. `module` is NULL for a library, whose modules are not known. */
void graphs_unloading(struct graphs *graphs, CUmodule module);

/* These two come before a launch into a stream that is not capturing. */
void graphs_show_kernels(struct graphs *graphs, CUgraphExec runnable, CUstream stream);
/* Of a loop in a graph from before the attach, CUPTI records only one pass. This notes its kernels.
 */
void graphs_note_loops(struct graphs *graphs, CUgraphExec runnable, struct launch_counts *counts);

/* From the collector's thread. */
void graphs_set_showing(struct graphs *graphs, enum showing showing);

#endif
