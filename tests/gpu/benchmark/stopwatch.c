/*
 * Stands between libpcsamp.so and CUPTI, as PCSAMP_CUPTI, and times the callbacks of the driver's
 * calls. It can also skip them, which shows what they cost the job in all, cold caches included.
 *
 * STOPWATCH_FILE names a file that holds a `struct dial`, which the benchmark maps too.
 */
#include <cupti.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

struct dial {
    atomic_ullong skipping; /* changes only while the job is idle */
    atomic_ullong callbacks;
    atomic_ullong nanoseconds;
};

static struct dial *dial;
static CUpti_CallbackFunc timed;

static unsigned long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (unsigned long long)time.tv_sec * 1000000000 + (unsigned long long)time.tv_nsec;
}

/* A skipped callback is timed too, so that the stopwatch's own cost cancels out. */
static void CUPTIAPI on_callback(void *argument, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API) {
        timed(argument, domain, id, data);
        return;
    }

    unsigned long long began = now();
    if (!dial->skipping)
        timed(argument, domain, id, data);
    dial->nanoseconds += now() - began;
    dial->callbacks++;
}

CUptiResult CUPTIAPI cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                                    void *userdata)
{
    __typeof__(cuptiSubscribe) *subscribe = dlsym(RTLD_NEXT, "cuptiSubscribe");
    const char *path = getenv("STOPWATCH_FILE");

    dial = mmap(NULL, sizeof(*dial), PROT_READ | PROT_WRITE, MAP_SHARED,
                path ? open(path, O_RDWR | O_CLOEXEC) : -1, 0);
    if (dial == MAP_FAILED || !subscribe)
        return CUPTI_ERROR_INVALID_PARAMETER;
    timed = callback;
    return subscribe(subscriber, on_callback, userdata);
}

#if CUPTI_API_VERSION >= 130000
CUptiResult CUPTIAPI cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber,
                                       CUpti_CallbackFunc callback, void *userdata,
                                       CUpti_SubscriberParams *pParams)
{
    (void)pParams;
    return cuptiSubscribe(subscriber, callback, userdata);
}
#endif
