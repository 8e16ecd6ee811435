/*
 * Gets the cubins of graphs that were built before the attach. CUPTI replays no module loads, and
 * the driver cannot list an executable graph's nodes. So whenever the job instantiates or updates a
 * graph, one kernel of each of its modules is noted. When the job next launches that graph under a
 * sampler, which proves that they are still loaded, CUPTI is made to show each one's cubin.
 *
 * For the job's threads, from inside the gate, except where said.
 */
#ifndef PCSAMP_INJECT_GRAPHS_H
#define PCSAMP_INJECT_GRAPHS_H

#include "inject/pauses.h"

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct graphs {
    struct pauses *pauses;
    atomic_uint showing;       /* a new number each time that CUPTI begins to show cubins; or 0 */
    atomic_bool nodes_updated; /* a launch no longer proves that a noted kernel is loaded */
    pthread_mutex_t lock;      /* guards the rest; nothing nests in it */
    unsigned showings;
    struct graph *table; /* oldest first, and the first to give way */
    size_t bytes;
};

void graphs_init(struct graphs *graphs, struct pauses *pauses);
void graphs_note(struct graphs *graphs, CUgraphExec runnable, CUgraph graph);
void graphs_forget(struct graphs *graphs, CUgraphExec runnable);
/* Before an unload. `module` is NULL for a library, whose modules are not known. */
void graphs_unloading(struct graphs *graphs, CUmodule module);
/* Before a launch into a stream that is not capturing. */
void graphs_launching(struct graphs *graphs, CUgraphExec runnable, CUstream stream);
/* From the collector's thread. */
void graphs_show(struct graphs *graphs, bool show);

#endif
