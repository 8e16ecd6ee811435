/*
 * Walks with libgcc_s, as glibc's backtrace() does; but that cannot tell the end of a stack from a
 * frame without unwind information.
 */
#include "inject/host/native.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unwind.h>

struct unwinder {
    _Unwind_Reason_Code (*backtrace)(_Unwind_Trace_Fn step, void *argument);
    _Unwind_Ptr (*address_of)(struct _Unwind_Context *context, int *is_interrupted);
};

struct walk {
    uintptr_t *addresses;
    size_t most;
    size_t count;
    struct extent boundary;
    bool left_own_frame;
    bool complete;
};

static struct unwinder unwinder;
/* Publishes `unwinder`, which does not change afterwards. */
static _Atomic enum native_support support = NATIVE_ABSENT;

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    int is_interrupted = 0;
    uintptr_t address = unwinder.address_of(context, &is_interrupted);

    if (!walk->left_own_frame) {
        walk->left_own_frame = true;
        return _URC_NO_REASON;
    }
    /* A thread's outermost frame declares that it returns nowhere. */
    walk->complete = address == 0 || extent_holds(walk->boundary, address);
    if (walk->complete || walk->count == walk->most)
        return _URC_END_OF_STACK;
    /* Below a signal handler lies an instruction's own address, not the one after a call. */
    walk->addresses[walk->count++] = address + (is_interrupted != 0);
    return _URC_NO_REASON;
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

__attribute__((noinline)) size_t native_walk(uintptr_t *addresses, size_t most,
                                             struct extent boundary, bool *truncated)
{
    struct walk walk = {.addresses = addresses, .most = most, .boundary = boundary};

    if (atomic_load_explicit(&support, memory_order_acquire) != NATIVE_ABSENT &&
        is_on_own_stack((uintptr_t)__builtin_frame_address(0)))
        unwinder.backtrace(step, &walk);
    *truncated = !walk.complete;
    return walk.count;
}

/* That depends on the glibc that the library was built for: conda's is old on any system. */
static bool finds_modules_without_lock(void *library)
{
    static const char lookup[] = "_dl_find_object";
    struct link_map *map;
    uintptr_t names = 0;
    size_t size = 0;

    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    if (!names)
        return false;
    /* The loader relocates the entry unless it is read-only. */
    if (names < map->l_addr)
        names += map->l_addr;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return memmem((const void *)names, size, lookup, sizeof(lookup)) && dlsym(RTLD_DEFAULT, lookup);
}

enum native_support native_prepare(void)
{
    if (support != NATIVE_ABSENT)
        return support;

    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return NATIVE_ABSENT;
    unwinder.backtrace = dlsym(library, "_Unwind_Backtrace");
    unwinder.address_of = dlsym(library, "_Unwind_GetIPInfo");
    if (!unwinder.backtrace || !unwinder.address_of)
        return NATIVE_ABSENT;

    /* The first walk sets up libgcc's tables, under a lock. */
    struct walk first = {0};
    unwinder.backtrace(step, &first);
    support = finds_modules_without_lock(library) ? NATIVE_SUPPORTED : NATIVE_LOCKING;
    return support;
}
