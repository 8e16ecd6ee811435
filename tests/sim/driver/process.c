#include "tests/sim/driver/process.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/ledger.h"

static atomic_bool running;
static atomic_bool forked;

static void stop_running(void)
{
    running = false;
}

static void note_fork(void)
{
    forked = true;
}

void sim_process_start(void)
{
    running = true;
    atexit(stop_running);
    pthread_atfork(NULL, NULL, note_fork);
}

bool sim_process_running(void)
{
    return running;
}

bool sim_process_forked(void)
{
    return forked;
}

static void write_ledger(int status, void *argument)
{
    (void)status;
    (void)argument;
    if (sim_knobs()->ledger && !forked)
        sim_ledger_write(sim_knobs()->ledger);
}

/*
 * A handler registered before main() runs after every destructor, unless it comes from atexit(),
 * which ties it to this library's own.
 */
__attribute__((constructor)) static void plan_exit(void)
{
    on_exit(write_ledger, NULL);
}

static void inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path && *path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;

    if (initialize)
        initialize();
}

CUresult cuInit(unsigned int Flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    CUresult planned = (CUresult)sim_entry_call(ENTRY_cuInit);

    if (Flags || planned)
        return planned ? planned : CUDA_ERROR_INVALID_VALUE;
    pthread_once(&once, inject);
    return CUDA_SUCCESS;
}
