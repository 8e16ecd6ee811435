/*
 * What the gate's files share. The gate is loaded into every program below the job, and may be
 * called before any constructor or sanitizer has started. So it has no constructor, takes no lock,
 * allocates nothing, and calls nothing but the loader.
 */
#ifndef PCSAMP_INJECT_GATE_GATE_H
#define PCSAMP_INJECT_GATE_GATE_H

#include "inject/gate/port.h"

#include <unwind.h>

#pragma GCC visibility push(hidden)

__attribute__((visibility("default"))) extern struct gate_port GATE_PORT;

/* calls.c, for stubs.S. The first returns the function to call. */
void *call_enter(struct gate_call *call);
void call_leave(struct gate_call *call);
/* The stubs' personality routine: a thread that is cancelled in the driver has left it too. */
_Unwind_Reason_Code call_unwinding(int version, _Unwind_Action actions);

/* entries.c: returns the stub for a function, or the function itself if it is to have none. */
void *entries_wrap(void *function, const char *name, const char *suffix);

/* loader.c: finds where the call of a linked function would have gone without the gate, if
 * anywhere. */
void loader_resolve(struct gate_entry *entry);

/* loader.c, for stubs.S, which returns `answer`, or else jumps to `next`. */
struct interception {
    void *answer;
    void *next;
};

struct interception loader_dlsym(void *handle, const char *name, const void *caller);
struct interception loader_dlopen(const char *path, int flags, const void *caller);
struct interception loader_dlclose(void *handle, void *unused, const void *caller);

#pragma GCC visibility pop

static inline bool name_begins(const char *name, const char *start)
{
    while (*start && *name == *start)
        name++, start++;
    return !*start;
}

#endif
