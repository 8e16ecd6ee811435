#include "inject/hooks/graphs.h"

#include "inject/cupti/graph_nodes.h"
#include "protocol/base/buffer.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION HASH_FNV
#include <uthash.h>

enum {
    /* Some 500 graphs of 30 modules each. */
    BYTES_MAX = 1 << 20,
    RECENT_FUNCTIONS = 61,
};

struct graph {
    UT_hash_handle hh;
    CUgraphExec runnable;
    unsigned shown; /* the showing in which it last was */
    size_t bytes;
    size_t count;
    struct kernel_node kernels[];
};

struct survey {
    struct buffer kernels;
    CUfunction recent[RECENT_FUNCTIONS]; /* a model repeats a few kernels in every layer */
};

void graphs_init(struct graphs *graphs, struct pauses *pauses)
{
    graphs->pauses = pauses;
    pthread_mutex_init(&graphs->lock, NULL);
}

static void note_kernel(void *argument, CUgraphNode node, struct kernel_node *kernel,
                        unsigned depth)
{
    struct survey *survey = argument;
    const struct kernel_node *noted = (const void *)survey->kernels.data;
    CUfunction *recent = &survey->recent[(uintptr_t)kernel->function % RECENT_FUNCTIONS];

    (void)depth;
    if (*recent == kernel->function || !kernel_node_find_module(kernel))
        return;
    *recent = kernel->function;
    for (size_t i = 0; i < survey->kernels.size / sizeof(*noted); i++) {
        if (noted[i].module == kernel->module)
            return;
    }
    kernel_node_find_cluster(kernel, node);
    buffer_append(&survey->kernels, kernel, sizeof(*kernel));
}

static struct graph *graph_create(CUgraphExec runnable, CUgraph source)
{
    struct survey survey = {0};

    graph_visit_kernels(source, note_kernel, &survey);

    size_t bytes = sizeof(struct graph) + survey.kernels.size;
    struct graph *graph = survey.kernels.size > 0 ? malloc(bytes) : NULL;
    if (graph) {
        *graph = (struct graph){.runnable = runnable,
                                .bytes = bytes,
                                .count = survey.kernels.size / sizeof(*graph->kernels)};
        memcpy(graph->kernels, survey.kernels.data, survey.kernels.size);
    }
    buffer_release(&survey.kernels);
    return graph;
}

/* These two need the lock. */
static struct graph *find(const struct graphs *graphs, CUgraphExec runnable)
{
    struct graph *graph;

    HASH_FIND_PTR(graphs->table, &runnable, graph);
    return graph;
}

static void drop(struct graphs *graphs, struct graph *graph)
{
    if (!graph)
        return;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it supposes that the head has a predecessor */
    HASH_DEL(graphs->table, graph);
    graphs->bytes -= graph->bytes;
    free(graph);
}

void graphs_note(struct graphs *graphs, CUgraphExec runnable, CUgraph graph)
{
    struct graph *noted = graph_create(runnable, graph);

    pthread_mutex_lock(&graphs->lock);
    drop(graphs, find(graphs, runnable));
    while (noted && graphs->table && graphs->bytes + noted->bytes > BYTES_MAX)
        drop(graphs, graphs->table); /* NOLINT(clang-analyzer-unix.Malloc): it moves the head */
    if (noted)
        HASH_ADD_PTR(graphs->table, runnable, noted);
    if (noted && noted->hh.tbl)
        graphs->bytes += noted->bytes;
    else
        free(noted);
    pthread_mutex_unlock(&graphs->lock);
}

void graphs_forget(struct graphs *graphs, CUgraphExec runnable)
{
    pthread_mutex_lock(&graphs->lock);
    drop(graphs, find(graphs, runnable));
    pthread_mutex_unlock(&graphs->lock);
}

void graphs_unloading(struct graphs *graphs, CUmodule module)
{
    if (!module && !graphs->nodes_updated)
        return;
    pthread_mutex_lock(&graphs->lock);
    for (struct graph *graph = graphs->table; graph; graph = graph->hh.next) {
        for (size_t i = graph->count; i-- > 0;) {
            if (!module || graph->kernels[i].module == module)
                graph->kernels[i] = graph->kernels[--graph->count];
        }
    }
    pthread_mutex_unlock(&graphs->lock);
}

void graphs_launching(struct graphs *graphs, CUgraphExec runnable, CUstream stream)
{
    struct buffer kernels = {0};
    unsigned showing = graphs->showing;

    if (!showing)
        return;
    pthread_mutex_lock(&graphs->lock);
    struct graph *graph = find(graphs, runnable);
    if (graph && graph->shown != showing && graph->count > 0) {
        graph->shown = showing;
        buffer_append(&kernels, graph->kernels, graph->count * sizeof(*graph->kernels));
    }
    pthread_mutex_unlock(&graphs->lock);

    if (kernels.size > 0) {
        pauses_begin(graphs->pauses);
        kernel_nodes_upload((const void *)kernels.data, kernels.size / sizeof(struct kernel_node),
                            stream);
        pauses_end(graphs->pauses);
    }
    buffer_release(&kernels);
}

void graphs_show(struct graphs *graphs, bool show)
{
    graphs->showing = show ? ++graphs->showings : 0;
}
