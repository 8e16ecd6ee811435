#include "inject/stack/stacks.h"

#include "inject/loader/loader.h"
#include "inject/stack/ranges.h"
#include "inject/stack/stack_parts.h"
#include "inject/util/memo.h"
#include "protocol/base/clock.h"

enum {
    PYTHON_DEPTH_MAX = 200,
    NATIVE_DEPTH_MAX = 128,
    FOUNDING_THREADS = 16,
};

static struct extent extent_of(const void *address)
{
    struct extent extent;

    return address && loader_module_range(address, &extent.start, &extent.end) ? extent
                                                                               : (struct extent){0};
}

static bool prepare(struct stacks *stacks, const char *setting, struct callees callees)
{
    struct error error;

    stacks->parts = stack_parts_parse(setting, &error);
    if (stacks->parts < 0)
        queue_problem(stacks->queue, COUNTER_STACKS_OFF, "%s", error.text);
    if (stacks->parts <= 0)
        return false;
    if (!tree_open(&stacks->tree) || !launches_open(&stacks->launches)) {
        queue_problem(stacks->queue, COUNTER_STACKS_OFF, "the job has no memory to spare");
        return false;
    }
    if (stacks->parts & 1 << STACK_NATIVE)
        stacks->native = native_prepare();
    stacks->library = extent_of(stacks);
    stacks->cupti = extent_of(callees.cupti);
    stacks->driver = extent_of(callees.driver);
    stacks->gate = extent_of(callees.gate);
    return true;
}

/* A job may load one at any time. */
static void look_for_python(struct stacks *stacks)
{
    struct interpreter *found = &stacks->found;

    if (!stacks->interpreter) {
        stacks->loads = loader_count().loads;
        found->support = python_find(&found->python, &found->why);
        found->code = extent_of(found->python.code_type);
    }
    if (found->support != PYTHON_ABSENT)
        stacks->interpreter = found;
    if (found->support == PYTHON_UNKNOWN && (stacks->parts & 1 << STACK_PYTHON))
        queue_problem(stacks->queue, COUNTER_PYTHON_UNKNOWN, "%s", found->why.text);
}

void stacks_begin(struct stacks *stacks, const char *setting, struct callees callees)
{
    stacks->prepared = stacks->prepared || prepare(stacks, setting, callees);
    if (!stacks->prepared)
        return;
    look_for_python(stacks);
    launches_clear(&stacks->launches);
    stacks->on = true;
}

void stacks_tick(struct stacks *stacks)
{
    if (!stacks->on)
        return;
    launches_populate(&stacks->launches);
    if (!stacks->interpreter && stacks->loads != loader_count().loads)
        look_for_python(stacks);
}

void stacks_end(struct stacks *stacks)
{
    if (atomic_exchange(&stacks->on, false))
        launches_clear(&stacks->launches);
}

/* Where a walk's outermost frame hangs. Returns false if there is no room. */
static bool find_root(struct tree *tree, uint64_t seed, bool truncated, struct path *path)
{
    *path = (struct path){.hash = seed};
    return !truncated || tree_step(tree, path, 0) ||
           tree_add(tree, path, (struct node){.kind = HOST_TRUNCATED});
}

/* These return false if there is no room, and leave `*leaf` 0 unless the part is whole. */
static bool add_python(struct tree *tree, const struct python *python, struct python_stack *stack,
                       uint32_t *leaf)
{
    struct python_place place;
    struct path path;

    if (!python_set_keys(python, stack))
        return true;
    if (!find_root(tree, HOST_PYTHON, stack->truncated, &path))
        return false;
    for (size_t i = stack->count; i-- > 0;) {
        if (tree_step(tree, &path, stack->frames[i].key))
            continue;
        if (!python_describe(python, &stack->frames[i], &place))
            return true;
        if (!tree_add(tree, &path,
                      (struct node){.kind = HOST_PYTHON,
                                    .name = place.function,
                                    .file = place.file,
                                    .place = place.line}))
            return false;
    }
    *leaf = path.id;
    return true;
}

static bool place_python(struct tree *tree, const struct python *python, uint32_t *leaf)
{
    static struct memo leaves; /* a process has one tree */
    struct python_frame frames[PYTHON_DEPTH_MAX];
    struct python_stack stack = python_walk(python, frames, PYTHON_DEPTH_MAX);
    uint64_t known;

    if (stack.count == 0)
        return true;
    if (memo_find(&leaves, stack.fingerprint, &known)) {
        *leaf = (uint32_t)known;
        return true;
    }

    bool fits = add_python(tree, python, &stack, leaf);
    if (*leaf)
        memo_add(&leaves, stack.fingerprint, *leaf);
    return fits;
}

/* The innermost frame that is the job's own: its callees are NVIDIA's libraries and ours. */
static size_t find_caller(const struct stacks *stacks, const uintptr_t *addresses, size_t count)
{
    size_t caller = 0;

    for (size_t i = 0; i < count; i++) {
        if (extent_holds(stacks->library, addresses[i]) ||
            extent_holds(stacks->gate, addresses[i]) || extent_holds(stacks->cupti, addresses[i]) ||
            (i == caller && extent_holds(stacks->driver, addresses[i])))
            caller = i + 1;
    }
    return caller;
}

/* Frames from `interpreter` outwards are left to the Python part. */
static bool place_native(struct stacks *stacks, struct extent interpreter, uint32_t *leaf)
{
    uintptr_t addresses[NATIVE_DEPTH_MAX];
    struct tree *tree = &stacks->tree;
    struct path path;
    bool truncated;
    size_t count = native_walk(addresses, NATIVE_DEPTH_MAX, interpreter, &truncated);
    size_t first = find_caller(stacks, addresses, count);

    if (first == count)
        return true;
    if (!find_root(tree, tree_extend(HOST_NATIVE, (uint64_t)stacks->generation << 8), truncated,
                   &path))
        return false;
    for (size_t i = count; i-- > first;) {
        if (!tree_step(tree, &path, addresses[i]) &&
            !tree_add(tree, &path, (struct node){.kind = HOST_NATIVE, .place = addresses[i]}))
            return false;
    }
    *leaf = path.id;
    return true;
}

static bool sample_native(struct stacks *stacks, struct unwind_budget *budget, int64_t now,
                          struct host_stack *stack)
{
    const struct interpreter *interpreter = stacks->interpreter;

    if (!unwind_budget_grants(budget, now) || (stacks->native == NATIVE_LOCKING && interpreter &&
                                               python_may_hold_gil(&interpreter->python)))
        return true;

    int64_t began = clock_monotonic();
    bool fits = place_native(
        stacks, interpreter && stack->leaves[STACK_PYTHON] ? interpreter->code : (struct extent){0},
        &stack->leaves[STACK_NATIVE]);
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

static struct host_stack record(struct stacks *stacks)
{
    const struct interpreter *interpreter = stacks->interpreter;
    struct host_stack stack = {0};
    unsigned folded = 0;
    bool fits = ranges_place(&stacks->tree, &stack.leaves[STACK_RANGES], &folded);

    if (interpreter && (stacks->parts & 1 << STACK_PYTHON))
        fits &= place_python(&stacks->tree, &interpreter->python, &stack.leaves[STACK_PYTHON]);
    if (stacks->native != NATIVE_ABSENT)
        fits &= sample_within_budget(stacks, &stack);
    if (folded > 0)
        queue_count(stacks->queue, COUNTER_RANGES_FOLDED, folded);
    if (!fits)
        queue_count(stacks->queue, COUNTER_STACKS_DROPPED, 1);
    return stack;
}

void stacks_note_call(struct stacks *stacks, uint32_t correlation, bool launches)
{
    if (stacks->on)
        launches_note(&stacks->launches, correlation,
                      launches ? record(stacks) : (struct host_stack){0});
}

struct host_stack stacks_find(const struct stacks *stacks, uint32_t correlation)
{
    return stacks->on ? launches_find(&stacks->launches, correlation) : (struct host_stack){0};
}
