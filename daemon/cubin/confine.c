#include "daemon/cubin/confine.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* These sanitizers reserve terabytes of address space. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

#define MAX_MEMORY (SANITIZED ? RLIM_INFINITY : (rlim_t)2 << 30)

enum {
    MAX_CPU_SECONDS = 30
};

static void on_cpu_limit(int number)
{
    static const char message[] = "pcsamp-cubin: over the limit of CPU time; split the cubin's "
                                  "kernels among several modules\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

    (void)number;
    (void)written;
    _exit(EXIT_FAILURE);
}

static bool lower(unsigned resource, rlim_t soft, rlim_t hard)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) < 0)
        return false;
    if (limit.rlim_cur > soft)
        limit.rlim_cur = soft;
    if (limit.rlim_max > hard)
        limit.rlim_max = hard;
    return setrlimit(resource, &limit) == 0;
}

int confine_process(struct error *error)
{
    if (signal(SIGXCPU, on_cpu_limit) == SIG_ERR || !lower(RLIMIT_CORE, 0, 0) ||
        !lower(RLIMIT_AS, MAX_MEMORY, MAX_MEMORY) ||
        !lower(RLIMIT_CPU, MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1))
        return error_set(error, -EPERM, "cannot limit its own resources: %s", strerror(errno));
    return 0;
}
