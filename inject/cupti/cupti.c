#include "inject/cupti/cupti.h"

#include "inject/cupti/driver.h"
#include "inject/cupti/libraries.h"
#include "inject/loader/loader.h"
#include "inject/util/log.h"
#include "protocol/base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
    VERSION_12_4 = 22,
    VERSION_12_6 = 24,
    VERSION_12_8 = 26,
    VERSION_13 = 130000,
    VERSION_13_UPDATE_1 = 130001,
    VERSION_14 = 140000,
};

#define NAME(name) "cupti" #name,
#define OFFSET(name) offsetof(struct cupti, name),
static const char *const function_names[] = {CUPTI_FUNCTIONS(NAME) NULL};
static const size_t function_offsets[] = {CUPTI_FUNCTIONS(OFFSET)};
#undef OFFSET
#undef NAME

/* cuptiSubscribe_v2, or NULL before CUDA 13. A process has one CUPTI. */
static void *subscribe_v2;

/* Returns the name of a function that the library lacks, or NULL. */
static const char *bind_functions(struct cupti *cupti)
{
    const char *lacked = NULL;

    loader_enter();
    for (size_t i = 0; function_names[i]; i++) {
        void *address = dlsym(cupti->library, function_names[i]);

        if (!address && !lacked)
            lacked = function_names[i];
        *(void **)((char *)cupti + function_offsets[i]) = address;
    }
    cupti->PmSamplingGetCounterAvailability =
        dlsym(cupti->library, "cuptiPmSamplingGetCounterAvailability");
    subscribe_v2 = dlsym(cupti->library, "cuptiSubscribe_v2");
    loader_leave();
    return lacked;
}

int cupti_load(struct cupti *cupti, const struct environment *environment, struct error *error)
{
    uint32_t version = 0;

    cupti->library = library_open_cupti(environment, function_names, error);
    if (!cupti->library)
        return -ENOENT;

    const char *path = library_path(cupti->library);
    const char *lacked = bind_functions(cupti);
    if (!cupti->GetVersion || cupti->GetVersion(&version) != CUPTI_SUCCESS)
        return error_set(error, -ENOENT, "%s is no CUPTI", path);
    if (version < VERSION_12_4 || version >= VERSION_14)
        return error_set(error, -ENOENT, "%s has API version %u, outside CUDA 12.4 to 13.x", path,
                         version);
    if (lacked)
        return error_set(error, -ENOENT, "%s lacks %s", path, lacked);
    cupti->version = version;
    log_line("using %s, API version %u", path, version);
    return 0;
}

const char *cupti_sampling_obstacle(const struct cupti *cupti, bool beside_tracing)
{
    if (cupti->version < VERSION_12_6 || !cupti->PmSamplingGetCounterAvailability)
        return "its CUPTI is older than CUDA 12.6, and cannot tell whether the sampler is free: "
               "use "
               "-t off, or upgrade the job's CUPTI";
    if (cupti->version < VERSION_12_8 && beside_tracing)
        return CUPTI_SAMPLES_OR_TRACES;
    return NULL;
}

bool cupti_may_finalize_after_graphs(const struct cupti *cupti)
{
    return cupti->version != VERSION_12_4;
}

bool cupti_may_disable_tracing(const struct cupti *cupti)
{
    return cupti->version >= VERSION_13_UPDATE_1;
}

bool cupti_may_flush_often(const struct cupti *cupti)
{
    return cupti->version >= VERSION_13_UPDATE_1;
}

bool cupti_may_probe_before_attach(const struct cupti *cupti)
{
    return cupti->version < VERSION_12_8 || cupti->version >= VERSION_13;
}

CUptiResult cupti_result_for_busy(const struct cupti *cupti)
{
    return cupti->version < VERSION_12_8 ? CUPTI_ERROR_UNKNOWN : CUPTI_ERROR_HARDWARE_BUSY;
}

void *cupti_pin_nvperf(const struct cupti *cupti, struct error *error)
{
    return library_pin_nvperf(cupti->library, error);
}

void cupti_read_ahead(const struct cupti *cupti, bool for_sampling)
{
    library_read_ahead(cupti->library, text_basename(library_path(cupti->library)));
    if (for_sampling) {
        library_read_ahead(cupti->library, LIBRARY_NVPERF);
        library_read_ahead(cupti->library, "libnvperf_target.so");
    }
    /* The job has not yet used the driver's code for the sampler. */
    if (for_sampling && driver_library())
        library_read_ahead(driver_library(), text_basename(library_path(driver_library())));
}

static CUptiResult subscribe_by_name(const struct cupti *cupti, CUpti_SubscriberHandle *subscriber,
                                     CUpti_CallbackFunc callback, void *argument, char *holder,
                                     size_t capacity)
{
#if CUPTI_API_VERSION >= 130000
    __typeof__(cuptiSubscribe_v2) *named = subscribe_v2;
    CUpti_SubscriberParams names = {
        /* As in 13.0: the job's CUPTI may be older than these headers. */
        .structSize = offsetof(CUpti_SubscriberParams, oldSubscriberSize) + sizeof(size_t),
        .subscriberName = "pcsamp",
        .oldSubscriberName = holder,
        .oldSubscriberSize = capacity - 1,
    };

    if (named)
        return named(subscriber, callback, argument, &names);
#endif
    (void)holder, (void)capacity;
    return cupti->Subscribe(subscriber, callback, argument);
}

/* Most tools give CUPTI no name, and then only the job's libraries can hint at one. */
static void name_holder(const char *name, struct error *error)
{
    const char *hint =
        library_is_mapped("libtorch_cpu") ? ", probably torch.profiler, as PyTorch is loaded" : "";

    if (name[0] && !strstr(name, "<not provided>"))
        error_format(error, "it calls itself %s%s", name, hint);
    else
        error_format(error, "it gives no name%s", hint);
}

CUptiResult cupti_subscribe(const struct cupti *cupti, CUpti_SubscriberHandle *subscriber,
                            CUpti_CallbackFunc callback, void *argument, struct error *error)
{
    char holder[256] = "";
    CUptiResult result =
        subscribe_by_name(cupti, subscriber, callback, argument, holder, sizeof(holder));

    cupti_check(cupti, result, "cuptiSubscribe", error);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        name_holder(holder, error);
    return result;
}

CUptiResult cupti_check(const struct cupti *cupti, CUptiResult result, const char *call,
                        struct error *error)
{
    const char *name = NULL;

    if (result != CUPTI_SUCCESS) {
        cupti->GetResultString(result, &name);
        error_format(error, "%s gave %s (%d)", call, name ? name : "an error", (int)result);
    }
    return result;
}

const void *cupti_address(const struct cupti *cupti)
{
    return (const void *)cupti->GetVersion;
}
