#include "inject/hooks/hooks.h"

#include "inject/loader/tls.h"

void hooks_init(struct hooks *hooks)
{
    queue_init(&hooks->queue);
    modules_init(&hooks->modules);
    leases_init(&hooks->leases);
    spans_init(&hooks->spans, &hooks->queue);
    pauses_init(&hooks->pauses, &hooks->spans);
    hooks->threads.stacks = &hooks->stacks;
    hooks->threads.spans = &hooks->spans;
    stack_sampler_init(&hooks->stack_sampler, &hooks->threads);
    wakeup_init(&hooks->wakeup);
    gate_init(&hooks->gate, &hooks->pauses);
    stream_captures_init(&hooks->stream_captures);
    graphs_init(&hooks->graphs, &hooks->pauses);
    graph_origins_init(&hooks->graph_origins, &hooks->stacks, &hooks->gate);
    tracer_init(&hooks->tracer, &hooks->cupti, &hooks->queue, &hooks->stacks);
    hooks->contexts = (struct contexts){
        .queue = &hooks->queue, .pauses = &hooks->pauses, .wakeup = &hooks->wakeup};
    pthread_mutex_init(&hooks->contexts.lock, NULL);
    hooks->sampling =
        (struct sampling){.cupti = &hooks->cupti,
                          .queue = &hooks->queue,
                          .contexts = &hooks->contexts,
                          .gate = &hooks->gate,
                          .leases = &hooks->leases,
                          .skew = {.counts = &hooks->tracer.counts, .modules = &hooks->modules}};
    hooks->bursts = (struct bursts){.sampling = &hooks->sampling, .wakeup = &hooks->wakeup};
}

bool hooks_are_gated(const struct hooks *hooks)
{
    return hooks->gate.port && !hooks->bypassed && !hooks->contexts.incomplete;
}

static void enter_gate(struct hooks *hooks, const struct call *call)
{
    gate_enter(&hooks->gate, call_class(call->kind),
               call_launches(call->kind) ? &call->stream : NULL);
}

/*
 * Returns the context whose sampler the call must wait for, or NULL. A new context waits at its
 * first event if that comes before its first launch, so that the wait is outside what the job
 * times.
 */
static struct context *find_awaited(struct hooks *hooks, const struct call *call)
{
    struct contexts *contexts = &hooks->contexts;
    CUcontext handle = contexts_may_hold(contexts) ? driver_current_context() : NULL;
    struct context *context = handle ? contexts_find(contexts, handle) : NULL;

    if (!context || (call->kind == CALL_EVENT && !(context->newborn && context->launches == 0)))
        return NULL;
    return contexts_activate(contexts, context) ? context : NULL;
}

/* The collector closes the gate to switch a sampler, so a launch waits for that outside. */
static void await_sampler(struct hooks *hooks, const struct call *call)
{
    struct context *context = find_awaited(hooks, call);

    if (!context && (call->kind == CALL_EVENT || !(hooks->bursts.on || hooks->bursts.open)))
        return;
    gate_leave(&hooks->gate, call_class(call->kind));
    if (context)
        contexts_await_sampler(&hooks->contexts, context);
    if (call->kind == CALL_GRAPH_LAUNCH)
        bursts_refuse(&hooks->bursts);
    else if (call->kind != CALL_EVENT && hooks->stream_captures.open == 0)
        bursts_launching(&hooks->bursts);
    enter_gate(hooks, call);
}

/* The trace cannot go on while a stream capture is open, which may be this thread's. */
static void await_trace(struct hooks *hooks, const struct call *call)
{
    wakeup_signal(&hooks->wakeup);
    if (hooks->stream_captures.open > 0)
        return;
    gate_leave(&hooks->gate, call_class(call->kind));
    new_kernels_await_trace(&hooks->new_kernels, &hooks->pauses);
    enter_gate(hooks, call);
}

static void note_graph_launch(struct hooks *hooks, const struct call *call)
{
    graphs_show_kernels(&hooks->graphs, call->arguments[0], call->stream);
    if (hooks->tracer.open)
        graphs_note_loops(&hooks->graphs, call->arguments[0], &hooks->tracer.counts);
}

void hooks_enter(struct hooks *hooks, const struct call *call)
{
    tls_catch_up();
    enter_gate(hooks, call);
    if (hooks->new_kernels.watching && new_kernels_note(&hooks->new_kernels, call))
        await_trace(hooks, call);
    if ((call_launches(call->kind) || call->kind == CALL_EVENT) &&
        (hooks->contexts.sampling || hooks->bursts.open))
        await_sampler(hooks, call);
    slowdown_enter(&hooks->slowdown);
    graph_origins_enter(&hooks->graph_origins, call);

    switch (call->kind) {
    case CALL_GRAPH_LAUNCH:
        if (hooks->stream_captures.open == 0 || !driver_is_capturing(call->stream))
            note_graph_launch(hooks, call);
        break;
    case CALL_CONTEXT_DESTROY:
    case CALL_PRIMARY_RELEASE:
        contexts_begin_ending(&hooks->contexts);
        break;
    case CALL_MODULE_UNLOAD:
    case CALL_LIBRARY_UNLOAD:
        graphs_unloading(&hooks->graphs,
                         call->kind == CALL_MODULE_UNLOAD ? call->arguments[0] : NULL);
        break;
    case CALL_GRAPH_DESTROY:
        graphs_forget(&hooks->graphs, call->arguments[0]);
        break;
    case CALL_STREAM_DESTROY:
        stream_captures_destroying(&hooks->stream_captures, call->stream);
        break;
    default:
        break;
    }
}

struct naming {
    struct hooks *hooks;
    uint32_t graph;
};

/* A record has the executable graph's id, and the number that its node has in the source graph. */
static void name_node(void *argument, CUgraphNode node, struct kernel_node *kernel, unsigned depth)
{
    const struct naming *naming = argument;
    uint64_t id;

    if (depth == 0 && naming->hooks->cupti.GetGraphNodeId(node, &id) == CUPTI_SUCCESS)
        kernel_names_note(&naming->hooks->tracer.names,
                          (uint64_t)naming->graph << 32 | (uint32_t)id, kernel_node_name(kernel));
}

static void note_graph(struct hooks *hooks, CUgraphExec runnable, CUgraph graph,
                       enum graph_change change)
{
    struct naming naming = {.hooks = hooks};

    if (hooks->gate.port)
        graphs_note(&hooks->graphs, runnable, graph, change);
    if (!hooks->tracer.enabled)
        hooks->has_untraced_graphs = true;
    else if (hooks->tracer.names.needed &&
             hooks->cupti.GetGraphExecId(runnable, &naming.graph) == CUPTI_SUCCESS)
        graph_visit_kernels(graph, &hooks->graphs.conditionals, name_node, &naming);
}

static void note_instantiation(struct hooks *hooks, const struct call *call)
{
    const CUDA_GRAPH_INSTANTIATE_PARAMS *parameters = call->arguments[2];
    uint64_t flags = call->kind == CALL_INSTANTIATE_WITH_FLAGS    ? (uintptr_t)call->arguments[2]
                     : call->kind == CALL_INSTANTIATE_WITH_PARAMS ? parameters->flags
                                                                  : 0;

    hooks->has_graphs = true;
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        hooks->has_device_graphs = true;
    note_graph(hooks, *(CUgraphExec *)call->arguments[0], call->arguments[1], GRAPH_INSTANTIATED);
}

static void note_node(struct graphs *graphs, const struct call *call)
{
    CUgraphExec runnable = call->arguments[0];
    const CUgraphNodeParams *any = call->arguments[2];

    _Static_assert(offsetof(CUDA_KERNEL_NODE_PARAMS_v3, kern) ==
                       offsetof(CUDA_KERNEL_NODE_PARAMS_v2, kern),
                   "both are read as the second version");
    if (call->kind == CALL_NODE_ADD)
        conditionals_note(&graphs->conditionals, *(CUgraphNode *)call->arguments[0],
                          call_new_node(call));
    else if (call->kind == CALL_KERNEL_NODE_UPDATE)
        graphs_note_kernel(graphs, runnable, kernel_node_from(call->arguments[2]));
    else if (call->kind == CALL_CHILD_NODE_UPDATE)
        graphs_note(graphs, runnable, call->arguments[2], GRAPH_CHILD_UPDATED);
    else if (any->type == CU_GRAPH_NODE_TYPE_KERNEL)
        graphs_note_kernel(graphs, runnable, kernel_node_from((const void *)&any->kernel));
    else if (any->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graphs_note(graphs, runnable, any->graph.graph, GRAPH_CHILD_UPDATED);
}

/* The new context is the thread's current one. */
static void note_context(struct hooks *hooks, CUcontext handle)
{
    uint32_t device;

    if (driver_current_device(&device))
        contexts_add(&hooks->contexts, handle, device, CONTEXT_CREATED);
    else
        hooks->contexts.incomplete = true;
}

/* Behind the gate, a context that the job has not created is a primary one. */
static void note_stream_capture(struct hooks *hooks, CUstream stream)
{
    CUcontext handle = driver_current_context();
    const struct context *context = handle ? contexts_find(&hooks->contexts, handle) : NULL;

    stream_captures_began(&hooks->stream_captures, stream, handle,
                          hooks_are_gated(hooks) &&
                              !(context && context->origin == CONTEXT_CREATED));
}

static void note_unattached(struct hooks *hooks, const struct call *call)
{
    uint32_t device;

    if (hooks->stream_captures.open == 0 && driver_current_device(&device))
        launch_count_note(launch_counts_get(&hooks->unattached,
                                            driver_function_name(call_function(call)), device),
                          KERNEL_NOTE_UNATTACHED, 0);
}

static void note_success(struct hooks *hooks, const struct call *call)
{
    switch (call->kind) {
    case CALL_BEGIN_CAPTURE:
        note_stream_capture(hooks, call->stream);
        break;
    case CALL_CONTEXT_CREATE:
        if (hooks->gate.port)
            note_context(hooks, *(CUcontext *)call->arguments[0]);
        break;
    case CALL_INSTANTIATE:
    case CALL_INSTANTIATE_WITH_FLAGS:
    case CALL_INSTANTIATE_WITH_PARAMS:
        note_instantiation(hooks, call);
        break;
    case CALL_GRAPH_UPDATE:
        note_graph(hooks, call->arguments[0], call->arguments[1], GRAPH_UPDATED);
        break;
    case CALL_NODE_ADD:
    case CALL_NODE_UPDATE:
    case CALL_KERNEL_NODE_UPDATE:
    case CALL_CHILD_NODE_UPDATE:
        if (hooks->gate.port)
            note_node(&hooks->graphs, call);
        break;
    default:
        break;
    }
}

static void note_context_ending(struct hooks *hooks, const struct call *call)
{
    CUcontext destroyed = call->kind == CALL_CONTEXT_DESTROY && call->result == CUDA_SUCCESS
                              ? call->arguments[0]
                              : NULL;

    contexts_finish_ending(&hooks->contexts, destroyed);
    stream_captures_prune(&hooks->stream_captures, destroyed);
    if (hooks->stream_captures.open > 0 && contexts_are_gone(&hooks->contexts))
        stream_captures_forget(&hooks->stream_captures);
}

void hooks_leave(struct hooks *hooks, const struct call *call)
{
    if (call->result == CUDA_SUCCESS)
        note_success(hooks, call);
    if (hooks->attach_is_put_off && call->result == CUDA_SUCCESS && call_function(call))
        note_unattached(hooks, call);
    /* Some errors end a stream capture, and some leave it open. */
    if (call->kind == CALL_END_CAPTURE &&
        (call->result == CUDA_SUCCESS || !driver_is_capturing(call->stream)))
        stream_captures_ended(&hooks->stream_captures, call->stream);
    if (call->kind == CALL_STREAM_DESTROY)
        stream_captures_destroyed(&hooks->stream_captures);
    if (call->kind == CALL_CONTEXT_DESTROY || call->kind == CALL_PRIMARY_RELEASE)
        note_context_ending(hooks, call);
    graph_origins_leave(&hooks->graph_origins, call, &hooks->stream_captures);
    if (call_launches(call->kind) && call->kind != CALL_GRAPH_LAUNCH)
        bursts_launched(&hooks->bursts);
    slowdown_leave(&hooks->slowdown);
    gate_leave(&hooks->gate, call_class(call->kind));
}
