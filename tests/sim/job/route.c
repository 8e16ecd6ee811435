#include "tests/sim/job/route.h"

#include "tests/sim/driver/util.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum route {
    ROUTE_LINKED,
    ROUTE_DLSYM,
    ROUTE_PROC_ADDRESS,
    ROUTE_AROUND,
};

static _Atomic enum route chosen;
static _Atomic(void *) driver;

void route_choose(const char *name)
{
    static const char *const names[] = {"linked", "dlsym", "proc-address", "around"};
    enum route route = ROUTE_LINKED;

    while (strcmp(name, names[route]) != 0) {
        if (++route == SIM_LENGTH(names))
            sim_misuse("no route is called '%s'", name);
    }
    driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    chosen = route;
}

static void *ask_driver(const char *name)
{
    __typeof__(cuGetProcAddress) *ask = dlsym(driver, "cuGetProcAddress_v2");
    const char *suffix = strstr(name, "_ptsz");
    char base[128];
    void *function = NULL;

    snprintf(base, sizeof(base), "%.*s", (int)(suffix ? suffix - name : (int)sizeof(base) - 1),
             name);
    ask(base, &function, CUDA_VERSION, suffix ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0,
        NULL);
    return function;
}

void *route_find(const char *name, void *linked)
{
    __typeof__(dlsym) *own_dlsym;

    switch (atomic_load(&chosen)) {
    case ROUTE_DLSYM:
        return dlsym(driver, name);
    case ROUTE_PROC_ADDRESS:
        return ask_driver(name);
    case ROUTE_AROUND:
        /* As in a library that is opened with RTLD_DEEPBIND. */
        own_dlsym = dlsym(driver, "dlsym");
        return own_dlsym(driver, name);
    default:
        return linked;
    }
}
