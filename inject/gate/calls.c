/* Counts the job's threads into and out of the driver, or hands their calls to the hooks. */
#include "inject/gate/gate.h"

#include <stddef.h>

enum {
    OWN_COUNTERS = 240,
    SHARED_COUNTERS = 16,
    /* Of cuda.h: what NVIDIA's own stand-in for a missing driver gives, and a flag. */
    ERROR_STUB_LIBRARY = 34,
    PER_THREAD_DEFAULT_STREAM = 2,
};

enum route {
    ROUTE_NESTED,
    ROUTE_COUNTED,
    ROUTE_HOOKED,
};

_Static_assert(sizeof(struct gate_entry) == GATE_ENTRY_SIZE, "stubs.S lays entries out");
_Static_assert(sizeof(struct gate_call) == GATE_CALL_SIZE, "stubs.S lays calls out");

/* A counter that one thread has to itself needs no locked instruction on the way out. */
static struct counter {
    _Alignas(64) atomic_uint inside;
} counters[OWN_COUNTERS + SHARED_COUNTERS];

static _Thread_local struct {
    unsigned depth;
    struct counter *counter;
} self __attribute__((tls_model("initial-exec")));

static void count_out(void)
{
    if (self.counter < counters + OWN_COUNTERS)
        atomic_store_explicit(&self.counter->inside, 0, memory_order_release);
    else
        self.counter->inside--;
}

static struct counter *claim_counter(void)
{
    static atomic_ulong threads;
    unsigned long number = threads++;

    return &counters[number < OWN_COUNTERS ? number : OWN_COUNTERS + number % SHARED_COUNTERS];
}

/* A thread counts itself in before it reads `hooks_all`, so whoever sets that sees it or stops it.
 */
void *call_try_enter(struct gate_call *call)
{
    if (self.depth > 0 || !self.counter || !call->entry->unwatched)
        return NULL;
    self.counter->inside++;
    if (GATE_PORT.hooks_all) {
        count_out();
        return NULL;
    }
    self.depth = 1;
    call->route = ROUTE_COUNTED;
    return call->entry->function;
}

static int no_driver(void)
{
    return ERROR_STUB_LIBRARY;
}

void *call_enter(struct gate_call *call)
{
    struct gate_entry *entry = call->entry;

    if (!entry->function)
        entry->function = loader_resolve(entry->name);
    call->route = ROUTE_NESTED;
    if (self.depth++ > 0 || !entry->function)
        return entry->function ? entry->function : (void *)no_driver;

    if (!self.counter)
        self.counter = claim_counter();
    self.counter->inside++;
    call->route = ROUTE_COUNTED;

    const struct gate_hooks *hooks = GATE_PORT.hooks;
    if (hooks && (GATE_PORT.hooks_all || !entry->unwatched)) {
        count_out();
        call->route = ROUTE_HOOKED;
        hooks->enter(call);
    }
    return entry->function;
}

/* Every form of cuGetProcAddress begins with (name, &function, version, flags). */
static void wrap_result(const struct gate_call *call)
{
    void **function = gate_argument(call, 1);

    if ((int)call->result == 0 && function && *function)
        *function = entries_wrap(
            *function, gate_argument(call, 0),
            (uintptr_t)gate_argument(call, 3) & PER_THREAD_DEFAULT_STREAM ? "_ptsz" : "");
}

void call_leave(struct gate_call *call)
{
    if (call->route == ROUTE_COUNTED)
        count_out();
    else if (call->route == ROUTE_HOOKED)
        GATE_PORT.hooks->leave(call);
    self.depth--;
    if (name_begins(call->entry->name + 2, "GetProcAddress"))
        wrap_result(call);
}

static bool has_unhooked_calls(void)
{
    for (size_t i = 0; i < OWN_COUNTERS + SHARED_COUNTERS; i++) {
        if (counters[i].inside > 0)
            return true;
    }
    return false;
}

static unsigned *depth(void)
{
    return &self.depth;
}

struct gate_port GATE_PORT = {.has_unhooked_calls = has_unhooked_calls, .depth = depth};
