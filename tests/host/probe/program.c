/* Prints what Python it finds, and then its own stack: function, address and module. */
#include "inject/loader/loader.h"
#include "tests/host/probe/probe.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEPTH_MAX = 16,
};

__attribute__((noinline)) static bool print_stack(void)
{
    uintptr_t addresses[DEPTH_MAX];
    struct native_place place;
    bool truncated;
    size_t count = native_walk(addresses, DEPTH_MAX, (struct extent){0}, &truncated);

    for (size_t i = 0; i < count; i++) {
        uintptr_t start;
        uintptr_t end;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        if (!loader_module_range((void *)addresses[i], &start, &end) ||
            !probe_describe(addresses[i], &place))
            return false;
        printf("%s\t%" PRIx64 "\t%s\n", place.function, place.address, place.module);
    }
    probe_release();
    return !truncated;
}

int main(void)
{
    struct error why = {""};
    struct probe_frame frame;
    int support = probe_find(&why);

    printf("%d %s %ld\n", support, why.text, probe_frames(&frame, 1));
    return native_prepare() == NATIVE_ABSENT || !print_stack();
}
