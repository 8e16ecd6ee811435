/*
 * The least that a profiler with libpcsamp.so's features can cost: it turns the same callbacks,
 * records and sampler on, reads as often, and discards the data. For one context, and no real job.
 *
 * FLOOR_LOG names a file that gets the samples and the records' bytes so far, to show that it
 * works.
 *
 * FLOOR_SWITCHES names a folder in which it listens as floor-PID instead. It then attaches when
 * someone connects, and finalizes CUPTI when they have shut their end; the job must be idle for
 * both. It answers each with those two numbers.
 */
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MUST(call)                                      \
    do {                                                \
        if (call) {                                     \
            fputs("floor: " #call " failed\n", stderr); \
            _exit(1);                                   \
        }                                               \
    } while (0)
#define ATTRIBUTE(name, field, value)                                      \
    {                                                                      \
        .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, \
        .attributeData.field = {                                           \
            value                                                          \
        }                                                                  \
    }

enum {
    PAGE_PCS = 4096,
    BUFFER_BYTES = 1 << 20,
    PERIOD_LOG2 = 18,
    TICK_MS = 100,
};

int InitializeInjection(void);

static CUpti_PCSamplingData configured, page;
static atomic_ullong record_bytes, samples;
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET,
                                           CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *records_most)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *records_most = 0;
}

static void CUPTIAPI take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                          size_t used)
{
    (void)context, (void)stream, (void)size;
    record_bytes += used;
    free(buffer);
}

static void allocate(CUpti_PCSamplingData *data, size_t metrics)
{
    CUpti_PCSamplingPCData *pcs =
        calloc(PAGE_PCS, sizeof(*pcs) + metrics * sizeof(CUpti_PCSamplingStallReason));

    MUST(!pcs);
    *data =
        (CUpti_PCSamplingData){.size = sizeof(*data), .collectNumPcs = PAGE_PCS, .pPcData = pcs};
    for (size_t i = 0; i < PAGE_PCS; i++) {
        pcs[i].size = sizeof(*pcs);
        pcs[i].stallReason = (CUpti_PCSamplingStallReason *)(pcs + PAGE_PCS) + i * metrics;
    }
}

static void drain(CUcontext context)
{
    CUpti_PCSamplingGetDataParams call = {CUpti_PCSamplingGetDataParamsSize, NULL, context, &page};

    MUST(cuptiActivityFlushAll(0));
    do {
        page = (CUpti_PCSamplingData){
            .size = page.size, .collectNumPcs = PAGE_PCS, .pPcData = page.pPcData};
        MUST(cuptiPCSamplingGetData(&call));
        samples += page.totalSamples;
    } while (page.remainingNumPcs > 0);
}

static void tell(int listener)
{
    dprintf(listener, "%llu %llu\n", samples, record_bytes);
}

static void *keep_draining(void *context)
{
    const char *path = getenv("FLOOR_LOG");
    int log = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;

    while (poll(NULL, 0, TICK_MS) == 0) {
        drain(context);
        tell(log);
    }
    return NULL;
}

/* Unless it is started by hand, it starts with the next launch outside a graph. */
static void enable_sampler(CUcontext context, bool by_hand)
{
    size_t metrics = 0;
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(COLLECTION_MODE, collectionModeData,
                  CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        ATTRIBUTE(ENABLE_START_STOP_CONTROL, enableStartStopControlData, by_hand),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBufferData, &configured),
        ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN, workerThreadPeriodicSleepSpanData, 10),
        ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, PERIOD_LOG2),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, 32 << 20),
    };
    CUpti_PCSamplingEnableParams enable = {CUpti_PCSamplingEnableParamsSize, NULL, context};
    CUpti_PCSamplingGetNumStallReasonsParams count = {CUpti_PCSamplingGetNumStallReasonsParamsSize,
                                                      NULL, context, &metrics};
    CUpti_PCSamplingConfigurationInfoParams configure = {
        CUpti_PCSamplingConfigurationInfoParamsSize, NULL, context,
        sizeof(attributes) / sizeof(attributes[0]), attributes};

    MUST(cuptiPCSamplingEnable(&enable));
    MUST(cuptiPCSamplingGetNumStallReasons(&count));
    allocate(&configured, metrics);
    allocate(&page, metrics);
    MUST(cuptiPCSamplingSetConfigurationAttribute(&configure));
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    pthread_t thread;

    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        CUcontext context = ((const CUpti_ResourceData *)data)->context;

        enable_sampler(context, false);
        MUST(pthread_create(&thread, NULL, keep_draining, context));
    }
}

/* The sampler loads it by its bare name, and crashes with that of another CUPTI. */
static void load_own_nvperf(void)
{
    char path[4096];
    Dl_info cupti;

    MUST(!dladdr((void *)cuptiSubscribe, &cupti));
    snprintf(path, sizeof(path), "%.*s/libnvperf_host.so",
             (int)(strrchr(cupti.dli_fname, '/') - cupti.dli_fname), cupti.dli_fname);
    MUST(!dlopen(path, RTLD_NOW));
}

static CUpti_SubscriberHandle subscribe(void)
{
    static const CUpti_CallbackId queries[] = {
        CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent,
        CUPTI_DRIVER_TRACE_CBID_cuCtxGetDevice,
#if CUPTI_API_VERSION >= 130000
        CUPTI_DRIVER_TRACE_CBID_cuCtxGetDevice_v2,
#endif
        CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState,
        CUPTI_DRIVER_TRACE_CBID_cuStreamIsCapturing
    };
    CUpti_SubscriberHandle subscriber;

    MUST(cuptiSubscribe(&subscriber, on_callback, NULL));
    MUST(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    for (size_t i = 0; i < sizeof(queries) / sizeof(queries[0]); i++)
        MUST(cuptiEnableCallback(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, queries[i]));
    MUST(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                             CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
    MUST(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                             CUPTI_CBID_RESOURCE_MODULE_LOADED));
    MUST(cuptiActivityRegisterCallbacks(lend, take));
    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
        MUST(cuptiActivityEnable(kinds[i]));
    return subscriber;
}

static CUcontext enter_primary_context(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuDevicePrimaryCtxRetain) *retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    __typeof__(cuCtxPushCurrent) *push = dlsym(driver, "cuCtxPushCurrent_v2");
    CUcontext context;

    MUST(retain(&context, 0));
    MUST(push(context));
    return context;
}

static int await_peer(const char *folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof(address.sun_path), "%s/floor-%d", folder, getpid());
    MUST(listener < 0 || bind(listener, (void *)&address, sizeof(address)) || listen(listener, 1));
    return accept(listener, NULL, NULL);
}

static void *follow_switch(void *folder)
{
    struct pollfd peer = {.fd = await_peer(folder), .events = POLLIN};
    CUcontext context = enter_primary_context();
    CUpti_SubscriberHandle subscriber = subscribe();
    CUpti_PCSamplingStartParams start = {CUpti_PCSamplingStartParamsSize, NULL, context};
    CUpti_PCSamplingStopParams stop = {CUpti_PCSamplingStopParamsSize, NULL, context};
    CUpti_PCSamplingDisableParams disable = {CUpti_PCSamplingDisableParamsSize, NULL, context};

    enable_sampler(context, true);
    MUST(cuptiPCSamplingStart(&start));
    tell(peer.fd);
    while (poll(&peer, 1, TICK_MS) <= 0)
        drain(context);
    MUST(cuptiPCSamplingStop(&stop));
    drain(context);
    MUST(cuptiPCSamplingDisable(&disable));
    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
        MUST(cuptiActivityDisable(kinds[i]));
    MUST(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    MUST(cuptiUnsubscribe(subscriber));
    MUST(cuptiFinalize());
    free(configured.pPcData);
    free(page.pPcData);
    tell(peer.fd);
    return NULL;
}

int InitializeInjection(void)
{
    char *switches = getenv("FLOOR_SWITCHES");
    pthread_t thread;

    load_own_nvperf();
    if (switches)
        MUST(pthread_create(&thread, NULL, follow_switch, switches));
    else
        subscribe();
    return 1;
}
