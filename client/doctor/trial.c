#include "client/doctor/trial.h"

#include "protocol/base/text.h"
#include "protocol/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIMIT_SECONDS = 60
};

static int note_cupti(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct trial *trial = argument;

    (void)size;
    if (text_begins(text_basename(info->dlpi_name), "libcupti"))
        span_copy(span_of(info->dlpi_name), trial->cupti, sizeof(trial->cupti));
    return 0;
}

static void ask_driver(struct trial *trial)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*init)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int (*get_count)(int *) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int (*get_name)(char *, int, int) = driver ? dlsym(driver, "cuDeviceGetName") : NULL;

    trial->driver_found = init && get_version && get_count && get_name;
    if (!trial->driver_found)
        return;
    trial->init_result = init(0);
    get_version(&trial->version);
    get_count(&trial->devices);
    for (int device = trial->devices - 1; device >= 0; device--) {
        get_name(trial->first_device, sizeof(trial->first_device) - 1, device);
        trial->partitioned += strstr(trial->first_device, " MIG ") != NULL;
    }
    dl_iterate_phdr(note_cupti, trial);
}

static _Noreturn void be_the_job(struct trial *trial, const char *library, const char *socket,
                                 const char *token)
{
    alarm(LIMIT_SECONDS);
    setenv(ENV_INJECTION, library ? library : "", true);
    setenv(ENV_SOCKET, socket, true);
    setenv(ENV_CAPTURE, token, true);
    unsetenv(ENV_ATTACH);
    unsetenv(ENV_TIER);
    ask_driver(trial);
    exit(0);
}

int trial_run(struct trial *trial, const char *library, const char *socket, const char *token,
              struct error *error)
{
    struct trial *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = 0;

    if (shared == MAP_FAILED)
        return error_set(error, -ENOMEM, "cannot map memory: %s", strerror(errno));
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0)
        be_the_job(shared, library, socket, token);
    int result = child < 0 || waitpid(child, &status, 0) < 0
                     ? error_set(error, -EIO, "cannot start a process: %s", strerror(errno))
                     : 0;
    *trial = *shared;
    munmap(shared, sizeof(*shared));
    if (result == 0 && WIFSIGNALED(status))
        return error_set(error, -EIO,
                         "initializing CUDA %s; check nvidia-smi, and that CUPTI suits the driver",
                         WTERMSIG(status) == SIGALRM ? "hung" : "crashed");
    return result;
}
