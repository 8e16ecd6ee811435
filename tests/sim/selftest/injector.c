/*
 * A small profiler that keeps every rule, except the one that INJECTOR_MISTAKE names. It samples
 * the first context in serialized bursts, driven by a thread, and finalizes at the first `sync`.
 */
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(cupti, #function))(__VA_ARGS__)
#define CONTROL(operation)                                                                         \
    CALL(cuptiPCSampling##operation,                                                               \
         &(CUpti_PCSampling##operation##Params){sizeof(CUpti_PCSampling##operation##Params), NULL, \
                                                context})
#define BUFFER_SIZE 4096

int InitializeInjection(void);

static void *cupti;
static const char *mistake;
static pid_t owner_pid;
static CUcontext context;
/* Launches read-lock it; a waiting writer holds new ones back. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_t burster;
static atomic_bool sampling;
static sem_t flush_due;
static sem_t thread_held;

static bool makes(const char *name)
{
    return mistake && strcmp(mistake, name) == 0;
}

static void wait_forever(void)
{
    for (;;)
        pause();
}

static void *run_bursts(void *argument)
{
    bool gated = !makes("control-during-launch");

    for (bool start = true; sampling; start = !start) {
        if (gated)
            pthread_rwlock_wrlock(&gate);
        start ? CONTROL(Start) : CONTROL(Stop);
        if (gated)
            pthread_rwlock_unlock(&gate);
        usleep(2000);
        if (makes("flush-during-burst"))
            CALL(cuptiActivityFlushAll, 0);
    }
    return argument;
}

static void *run_flush(void *argument)
{
    sem_wait(&flush_due);
    CALL(cuptiActivityFlushAll, 0);
    return argument;
}

static void begin_sampling(void)
{
    CUpti_PCSamplingConfigurationInfo settings[] = {
        {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL,
         .attributeData.enableStartStopControlData = {1}},
        {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
         .attributeData.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED}},
        {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
         .attributeData.samplingPeriodData = {18}},
    };
    CUpti_PCSamplingConfigurationInfoParams list = {sizeof(list), NULL, context, 3, settings};

    CONTROL(Enable);
    CALL(cuptiPCSamplingSetConfigurationAttribute, &list);
    sampling = true;
    pthread_create(&burster, NULL, run_bursts, NULL);
}

static void end_sampling(void)
{
    if (!atomic_exchange(&sampling, false))
        return;
    pthread_join(burster, NULL);
    pthread_rwlock_wrlock(&gate);
    printf("disable: %d\n", CONTROL(Disable));
    pthread_rwlock_unlock(&gate);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED && (!context || makes("second-sampler"))) {
        context = data->context;
        begin_sampling();
    }
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && makes("flush-in-callback"))
        CALL(cuptiActivityFlushAll, 0);
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && makes("untrace-during-launch"))
        CALL(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && makes("flush-deadlock")) {
        sem_post(&flush_due);
        wait_forever();
    }
}

static void on_sync(bool entering)
{
    if (entering && makes("disable-while-running"))
        end_sampling();
    if (entering)
        return;
    end_sampling();
    if (makes("setup-during-call"))
        sem_wait(&thread_held);
    if (makes("untrace-after-collision"))
        CALL(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    CALL(cuptiFinalize);
    if (makes("setup-after-collision") || makes("setup-after-device-graph"))
        CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY);
}

static void on_api(CUpti_CallbackId id, bool entering)
{
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
        if (makes("setup-during-call")) {
            sem_post(&thread_held);
            wait_forever();
        }
        entering ? pthread_rwlock_rdlock(&gate) : pthread_rwlock_unlock(&gate);
        if (!entering && makes("enable-while-running"))
            CONTROL(Enable);
        if (!entering && makes("setup-while-running"))
            CALL(cuptiFinalize);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData) {
        entering ? pthread_rwlock_rdlock(&gate) : pthread_rwlock_unlock(&gate);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch) {
        end_sampling();
        if (!entering && makes("graph-before-finalize"))
            CALL(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture) {
        if (makes("setup-during-capture") && entering)
            CALL(cuptiFinalize);
        if (makes("event-during-capture") && entering)
            CALL(cuCtxRecordEvent, context, NULL);
        if (makes("query-during-capture") && entering)
            CALL(cuEventQuery, NULL);
        if (entering == makes("disable-during-capture"))
            end_sampling();
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize) {
        on_sync(entering);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2) {
        end_sampling();
        if (makes("stale-handle"))
            CALL(cuCtxPushCurrent_v2, context);
    }
}

static void on_callback(void *userdata, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)userdata;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else
        on_api(id, ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER);
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    if (makes("flush-in-buffer-callback"))
        CALL(cuptiActivityFlushAll, 0);
    *buffer = malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *record_limit = 0;
}

static void take_buffer(CUcontext owner, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)owner, (void)stream, (void)size, (void)used;
    free(buffer);
}

static uint64_t own_clock(void)
{
    return 1;
}

static void finish(void)
{
    if (getpid() == owner_pid)
        end_sampling();
    if (getpid() == owner_pid || makes("call-after-fork"))
        CALL(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static void *load(const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", getenv("INJECTOR_CUPTI_DIR"), name);
    return dlopen(path, RTLD_NOW);
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;

    mistake = getenv("INJECTOR_MISTAKE");
    owner_pid = getpid();
    sem_init(&flush_due, 0, 0);
    sem_init(&thread_held, 0, 0);
    load("libnvperf_host.so");
    cupti = load("libcupti.so.13");
    if (makes("dlclose"))
        dlclose(cupti);
    if (makes("timestamp-callback"))
        CALL(cuptiActivityRegisterTimestampCallback, own_clock);
    if (makes("flush-deadlock"))
        pthread_create(&(pthread_t){0}, NULL, run_flush, NULL);
    if (makes("call-after-exit"))
        atexit(finish);

    CUptiResult result = CALL(cuptiSubscribe, &subscriber, on_callback, NULL);
    atexit(finish);
    if (result) {
        printf("refused: %d\n", result);
        return 0;
    }
    CALL(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    CALL(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    CALL(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
    CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMCPY);
    if (!makes("graph-copies-untraced"))
        CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_MEMSET);
    CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return 1;
}
