#include "inject/cupti/cupti.h"

#include "inject/cupti/libraries.h"
#include "inject/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
    VERSION_12_8 = 26,
    VERSION_14 = 140000,
};

static int check_version(const struct cupti *cupti, struct error *error)
{
    __typeof__(cuptiGetVersion) *get = dlsym(cupti->library, "cuptiGetVersion");
    uint32_t version = 0;

    if (!get || get(&version) != CUPTI_SUCCESS)
        return error_set(error, -EINVAL, "%s is no CUPTI", library_path(cupti->library));
    if (version < VERSION_12_8 || version >= VERSION_14)
        return error_set(error, -EINVAL, "%s has API version %u, outside CUDA 12.8 to 13.x",
                         library_path(cupti->library), version);
    log_line("using %s, API version %u", library_path(cupti->library), version);
    return 0;
}

int cupti_load(struct cupti *cupti, const struct environment *environment, struct error *error)
{
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {
#define ENTRY(name) {"cupti" #name, offsetof(struct cupti, name)},
        CUPTI_FUNCTIONS(ENTRY)
#undef ENTRY
    };

    cupti->library = library_open_cupti(environment, error);
    if (!cupti->library || check_version(cupti, error) < 0)
        return -ENOENT;
    for (size_t i = 0; i < sizeof(functions) / sizeof(functions[0]); i++) {
        void *address = dlsym(cupti->library, functions[i].name);
        if (!address)
            return error_set(error, -ENOENT, "%s lacks %s", library_path(cupti->library),
                             functions[i].name);
        *(void **)((char *)cupti + functions[i].offset) = address;
    }
    return 0;
}

int cupti_pin_nvperf(const struct cupti *cupti, struct error *error)
{
    return library_pin_beside(cupti->library, "libnvperf_host.so", error);
}

static CUptiResult subscribe_by_name(const struct cupti *cupti, CUpti_SubscriberHandle *subscriber,
                                     CUpti_CallbackFunc callback, void *argument, char *holder,
                                     size_t capacity)
{
#if CUPTI_API_VERSION >= 130000
    __typeof__(cuptiSubscribe_v2) *named = dlsym(cupti->library, "cuptiSubscribe_v2");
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
    return dlsym(cupti->library, "cuptiGetVersion");
}
