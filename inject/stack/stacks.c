#include "inject/stack/stacks.h"

#include "inject/stack/ranges.h"
#include "inject/stack/stack_parts.h"
#include "inject/stack/xla.h"
#include "inject/util/memo.h"
#include "protocol/base/clock.h"

#include <errno.h>

enum {
    NATIVE_DEPTH_MAX = 128,
    FOUNDING_THREADS = 16,
    FIRST_WALKS_MAX = 1 << 14,
};

static struct extent extent_of(const void *address)
{
    struct extent extent;

    return address && loader_module_range(address, &extent.start, &extent.end) ? extent
                                                                               : (struct extent){0};
}

/* A job may load either at any time. */
static void look_for_python(struct stacks *stacks)
{
    struct interpreter *found = &stacks->found;

    stacks->loads = loader_count().loads;
    if (!stacks->interpreter) {
        found->support = python_find(&found->python, &found->why);
        found->code = extent_of(found->python.code_type);
    }
    if (found->support != PYTHON_ABSENT)
        stacks->interpreter = found;
    if (found->support == PYTHON_SUPPORTED && (stacks->parts & 1 << STACK_PYTHON) &&
        stacks->pytorch == PYTORCH_ABSENT)
        stacks->pytorch = autograd_find(&stacks->autograd, &found->python, &stacks->pytorch_why);
}

void stacks_prepare(struct stacks *stacks, struct queue *queue, const char *setting,
                    const void *gate, const void *driver)
{
    stacks->queue = queue;
    stacks->autograd = (struct autograd){.tree = &stacks->tree, .recording = &stacks->recording};
    pthread_mutex_init(&stacks->graphs.lock, NULL);
    stacks->parts = stack_parts_parse(setting, &stacks->why_not);
    if (stacks->parts <= 0)
        return;
    if (!tree_open(&stacks->tree) || !launches_open(&stacks->launches)) {
        stacks->parts = error_set(&stacks->why_not, -ENOMEM, "the job has no memory to spare");
        return;
    }
    if (stacks->parts & 1 << STACK_NATIVE)
        stacks->native = native_prepare();
    stacks->library = extent_of(stacks);
    stacks->driver = extent_of(driver);
    stacks->gate = extent_of(gate);
    stacks->first_counts = loader_count();
    look_for_python(stacks);
    stacks->prepared = true;
}

/* Reports what it finds, and with `anew` also what it found before. */
static void look_and_report(struct stacks *stacks, bool anew)
{
    bool python_is_new = anew || !stacks->interpreter;
    bool pytorch_is_new = anew || stacks->pytorch == PYTORCH_ABSENT;

    look_for_python(stacks);
    if (python_is_new && stacks->found.support == PYTHON_UNKNOWN &&
        (stacks->parts & 1 << STACK_PYTHON))
        queue_problem(stacks->queue, COUNTER_PYTHON_UNKNOWN, "%s", stacks->found.why.text);
    if (pytorch_is_new && stacks->pytorch == PYTORCH_UNKNOWN)
        queue_problem(stacks->queue, COUNTER_PYTORCH_UNKNOWN, "%s", stacks->pytorch_why.text);
}

/* Before 2.12, the first variable is no part of a cache entry's key. */
void stacks_report_no_provenance(struct stacks *stacks)
{
    stacks->lacks_provenance = true;
    queue_problem(
        stacks->queue, COUNTER_PROVENANCE_MISSING,
        "start the job with INDUCTOR_PROVENANCE=1; before PyTorch 2.12, add "
        "TORCH_COMPILE_CACHE_KEY_TAG=lines, or it reuses code that it cached without them");
}

void stacks_begin(struct stacks *stacks, const void *cupti)
{
    if (stacks->parts < 0)
        queue_problem(stacks->queue, COUNTER_STACKS_OFF, "%s", stacks->why_not.text);
    if (!stacks->prepared)
        return;
    if (!stacks->cupti.end)
        stacks->cupti = extent_of(cupti);
    look_and_report(stacks, true);
    if (stacks->lacks_provenance)
        stacks_report_no_provenance(stacks);
    launches_clear(&stacks->launches);
    stacks->recording += !atomic_exchange(&stacks->on, true);
}

void stacks_tick(struct stacks *stacks)
{
    if (!stacks->on)
        return;
    launches_populate(&stacks->launches);
    if (stacks->pytorch == PYTORCH_ABSENT && stacks->loads != loader_count().loads &&
        (stacks->interpreter || python_is_likely()))
        look_and_report(stacks, false);
}

void stacks_end(struct stacks *stacks)
{
    if (atomic_exchange(&stacks->on, false)) {
        stacks->recording--;
        launches_clear(&stacks->launches);
    }
}

/* The innermost frame that is the job's own: its callees are NVIDIA's libraries and ours. */
static size_t find_caller(const struct stacks *stacks, const uintptr_t *addresses, size_t count)
{
    struct extent cupti = stacks->on ? stacks->cupti : (struct extent){0};
    size_t caller = 0;

    for (size_t i = 0; i < count; i++) {
        if (extent_holds(stacks->library, addresses[i]) ||
            extent_holds(stacks->gate, addresses[i]) || extent_holds(cupti, addresses[i]) ||
            (i == caller && extent_holds(stacks->driver, addresses[i])))
            caller = i + 1;
    }
    return caller;
}

/* Frames from the interpreter outwards are left to the Python part. False if there is no room. */
static bool place_native(struct stacks *stacks, struct host_stack *stack)
{
    const struct interpreter *interpreter = stacks->interpreter;
    struct extent boundary =
        interpreter && stack->leaves[STACK_PYTHON] ? interpreter->code : (struct extent){0};
    struct path path = {.hash = tree_extend(HOST_NATIVE, (uint64_t)stacks->generation << 8)};
    uintptr_t addresses[NATIVE_DEPTH_MAX];
    struct tree *tree = &stacks->tree;
    bool truncated;

    if (stacks->native == NATIVE_LOCKING && interpreter &&
        python_may_hold_gil(&interpreter->python))
        return true;

    size_t count = native_walk(addresses, NATIVE_DEPTH_MAX, boundary, &truncated);
    size_t first = find_caller(stacks, addresses, count);
    if (first == count)
        return true;
    if (truncated && !tree_step(tree, &path, 0) &&
        !tree_add(tree, &path, (struct node){.kind = HOST_TRUNCATED}))
        return false;
    for (size_t i = count; i-- > first;) {
        if (!tree_step(tree, &path, addresses[i]) &&
            !tree_add(tree, &path, (struct node){.kind = HOST_NATIVE, .place = addresses[i]}))
            return false;
    }
    stack->leaves[STACK_NATIVE] = path.id;
    return true;
}

static bool sample_native(struct stacks *stacks, struct unwind_budget *budget, int64_t now,
                          struct host_stack *stack)
{
    if (!unwind_budget_grants(budget, now))
        return true;

    int64_t began = clock_monotonic();
    bool fits = place_native(stacks, stack);
    unwind_budget_pay(budget, clock_monotonic() - began);
    return fits;
}

/* A new budget starts in credit. Short-lived threads share one, or each would get that credit. */
static bool sample_within_budget(struct stacks *stacks, struct host_stack *stack)
{
    static _Thread_local struct unwind_budget own;
    static _Thread_local int64_t own_from;
    /* Earning needs no precision, and this clock is several times cheaper to read. */
    int64_t now = clock_read(CLOCK_MONOTONIC_COARSE);

    if (own_from == 0)
        own_from = stacks->threads++ < FOUNDING_THREADS ? now : now + SECOND;
    if (now >= own_from)
        return sample_native(stacks, &own, now, stack);
    if (atomic_exchange(&stacks->common_taken, true))
        return true;

    bool fits = sample_native(stacks, &stacks->common, clock_read(CLOCK_MONOTONIC_COARSE), stack);
    stacks->common_taken = false;
    return fits;
}

/* Native frames tell a kernel's PyTorch operation, so each line's first launch of it gets them. */
static bool is_first_launch(struct stacks *stacks, uint32_t line, const void *function)
{
    static struct memo seen;
    uint64_t key = tree_extend(tree_extend(1, line), (uintptr_t)function);
    uint64_t unused;

    if (!stacks->autograd.ready || !line || stacks->first_walks >= FIRST_WALKS_MAX ||
        memo_find(&seen, key, &unused))
        return false;
    memo_add(&seen, key, 1);
    stacks->first_walks++;
    return true;
}

static bool place_python(struct stacks *stacks, uint32_t *leaf)
{
    const struct interpreter *interpreter = stacks->interpreter;

    if (stacks->autograd.ready)
        return autograd_place(&stacks->autograd, leaf);
    return !interpreter || !(stacks->parts & 1 << STACK_PYTHON) ||
           python_part_place(&stacks->tree, &interpreter->python, NULL, leaf);
}

static struct host_stack record(struct stacks *stacks, const void *function)
{
    struct host_stack stack = {0};
    uint32_t *line = &stack.leaves[STACK_PYTHON];
    unsigned folded = 0;
    bool fits = ranges_place(&stacks->tree, &stack.leaves[STACK_RANGES], &folded);

    fits &= place_python(stacks, line);
    fits &= xla_place(&stacks->tree, line);
    /* A dormant job with Python frames is spared the pages of its libraries' unwind tables. */
    if (stacks->native != NATIVE_ABSENT && (stacks->on || !*line))
        fits &= is_first_launch(stacks, *line, function) ? place_native(stacks, &stack)
                                                         : sample_within_budget(stacks, &stack);
    if (folded > 0 && stacks->on)
        queue_count(stacks->queue, COUNTER_RANGES_FOLDED, folded);
    if (!fits && stacks->on)
        queue_count(stacks->queue, COUNTER_STACKS_DROPPED, 1);
    return stack;
}

void stacks_note_call(struct stacks *stacks, const struct launch_call *call)
{
    if (stacks->on)
        launches_note(&stacks->launches, call->correlation,
                      call->launches
                          ? (struct launch){record(stacks, call->function), call->graph, call->time}
                          : (struct launch){0});
}

struct host_stack stacks_record(struct stacks *stacks)
{
    return record(stacks, NULL);
}

/*
 * The Python part becomes the launch's own, or else its native frames; then the graph's frame; and
 * then the ranges and the Python part of the node.
 */
static bool join(struct tree *tree, struct host_stack *launch, const struct host_stack *node)
{
    static struct memo joined;
    uint32_t outer = launch->leaves[launch->leaves[STACK_PYTHON] ? STACK_PYTHON : STACK_NATIVE];
    uint64_t key = tree_extend(tree_extend(1, outer), (uint64_t)node->leaves[STACK_RANGES] << 32 |
                                                          node->leaves[STACK_PYTHON]);
    uint64_t known;

    if (!memo_find(&joined, key, &known)) {
        if (!tree_mark(tree, &outer, HOST_GRAPH, NULL) ||
            !tree_graft(tree, &outer, node->leaves[STACK_RANGES]) ||
            !tree_graft(tree, &outer, node->leaves[STACK_PYTHON]))
            return false;
        memo_add(&joined, key, known = outer);
    }
    launch->leaves[STACK_PYTHON] = (uint32_t)known;
    launch->leaves[STACK_NATIVE] = node->leaves[STACK_NATIVE];
    return true;
}

/* The driver may run a copy as a kernel of its own. */
static bool is_of(const struct node_stack *node, const char *kernel)
{
    const uint32_t *leaves = node->stack.leaves;

    return (leaves[STACK_RANGES] || leaves[STACK_PYTHON] || leaves[STACK_NATIVE]) &&
           (node->kernel ? node->kernel == graph_stacks_hash(kernel)
                         : !kernel || text_begins(kernel, "mem"));
}

struct launch stacks_find(struct stacks *stacks, uint32_t correlation, uint64_t node,
                          const char *kernel)
{
    if (!stacks->on)
        return (struct launch){0};

    struct launch launch = launches_find(&stacks->launches, correlation);
    struct node_stack added;
    if (node && (!graph_stacks_read(&stacks->graphs, launch.graph, (uint32_t)node, 1, &added) ||
                 !is_of(&added, kernel)))
        queue_count(stacks->queue, COUNTER_GRAPH_STACKS_MISSING, 1);
    else if (node && !join(&stacks->tree, &launch.stack, &added.stack))
        queue_count(stacks->queue, COUNTER_STACKS_DROPPED, 1);
    return launch;
}
