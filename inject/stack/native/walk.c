/*
 * Walks with a private copy of libgcc's unwinder, so that the job's own libgcc_s, whatever its age,
 * plays no part. glibc's backtrace() would load that, and cannot tell the end of a stack from a
 * frame without unwind information.
 */
#include "inject/stack/native/native.h"

#include "inject/loader/loader.h"
#include "inject/stack/native/unwind_tables.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <unwind.h>

enum {
    OWN_FRAMES = 2 /* unwind() and its caller */
};

struct walk {
    uintptr_t *addresses;
    size_t max;
    size_t count;
    struct extent boundary;
    unsigned own_frames;
    bool complete;
};

/* Publishes what unwind_tables_prepare() has set. */
static _Atomic enum native_support support = NATIVE_ABSENT;

/* Where the walk that this thread is in gives up. */
static _Thread_local jmp_buf *escape;

/* The linker puts this in the place of abort(), which libgcc calls on tables that it cannot read.
 */
_Noreturn void __wrap_abort(void);

_Noreturn void __wrap_abort(void)
{
    longjmp(*escape, 1);
}

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    int is_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);

    if (walk->own_frames < OWN_FRAMES) {
        walk->own_frames++;
        return _URC_NO_REASON;
    }
    /* A thread's outermost frame declares that it returns nowhere. */
    walk->complete = address == 0 || extent_holds(walk->boundary, address);
    if (walk->complete || walk->count == walk->max)
        return _URC_END_OF_STACK;
    /* Below a signal handler lies an instruction's own address, not the one after a call. */
    walk->addresses[walk->count++] = address + (is_interrupted != 0);
    return _URC_NO_REASON;
}

__attribute__((noinline)) static void unwind(struct walk *walk)
{
    jmp_buf here;

    escape = &here;
    if (setjmp(here) == 0)
        _Unwind_Backtrace(step, walk);
    escape = NULL;
}

/* A fiber's stack may end in any value, and libgcc would read the code that it points to. */
static bool is_on_own_stack(uintptr_t frame)
{
    static _Thread_local bool asked;
    static _Thread_local void *start;
    static _Thread_local size_t size;
    pthread_attr_t attributes;

    if (!asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    asked = true;
    return frame - (uintptr_t)start < size;
}

__attribute__((noinline)) size_t native_walk(uintptr_t *addresses, size_t max,
                                             struct extent boundary, bool *truncated)
{
    struct walk walk = {.addresses = addresses, .max = max, .boundary = boundary};
    enum native_support known = atomic_load_explicit(&support, memory_order_acquire);

    if (known != NATIVE_ABSENT && is_on_own_stack((uintptr_t)__builtin_frame_address(0)) &&
        (known != NATIVE_LOCKING || loader_try_enter())) {
        unwind(&walk);
        if (known == NATIVE_LOCKING)
            loader_leave();
    }
    *truncated = !walk.complete;
    return walk.count;
}

enum native_support native_prepare(void)
{
    if (support != NATIVE_ABSENT)
        return support;

    enum native_support found = unwind_tables_prepare();
    /* The first walk sets up libgcc's tables, under a lock. */
    if (found != NATIVE_ABSENT)
        unwind(&(struct walk){0});
    support = found;
    return found;
}
