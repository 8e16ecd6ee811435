/*
 * Runs Python from a library that is loaded RTLD_LOCAL, and initializes it anew for each program:
 * embedder LIBPYTHON PROBE PROGRAM...
 */
#include "tests/host/probe/probe.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

static long (*frames_of)(struct probe_frame *out, size_t max);

static void print_frames(void)
{
    struct probe_frame frames[4];
    long count = frames_of(frames, 4);

    for (long i = 0; i < count; i++)
        printf("%s:%u ", frames[i].place.function, frames[i].place.line);
    printf("(%ld)\n", count);
}

/* Extension modules, such as ctypes, would need the library's symbols to be global. */
static int on_audit(const char *event, void *arguments, void *data)
{
    struct probe_frame leaf;

    (void)arguments;
    (void)data;
    if (event[0] == '!')
        print_frames();
    if (event[0] == '#' && frames_of(&leaf, 1))
        printf("key %" PRIx64 "\n", leaf.key);
    return 0;
}

int main(int count, char **arguments)
{
    void *python = count >= 4 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    void *probe = python ? dlopen(arguments[2], RTLD_NOW | RTLD_LOCAL) : NULL;
    struct error why;

    if (!probe)
        return 2;
    int (*find)(struct error *) = dlsym(probe, "probe_find");
    void (*initialize)(void) = dlsym(python, "Py_Initialize");
    int (*add_hook)(int (*)(const char *, void *, void *), void *) =
        dlsym(python, "PySys_AddAuditHook");
    int (*run)(const char *) = dlsym(python, "PyRun_SimpleString");
    void (*finalize)(void) = dlsym(python, "Py_Finalize");
    frames_of = dlsym(probe, "probe_frames");

    if (find(&why) != PYTHON_SUPPORTED)
        return 1;
    print_frames();
    for (int i = 3; i < count; i++) {
        initialize();
        add_hook(on_audit, NULL);
        run(arguments[i]);
        finalize();
        print_frames();
    }
    dlclose(python);
    print_frames();
    return 0;
}
