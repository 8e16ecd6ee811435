#include "inject/modules.h"

#include "inject/cubin_trim.h"
#include "inject/log.h"
#include "protocol/wire/digest.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    CACHE_BYTES_MOST = 128 << 20
};

void modules_init(struct modules *modules)
{
    pthread_mutex_init(&modules->lock, NULL);
}

void module_destroy(struct module *module)
{
    buffer_release(&module->cubin);
    free(module);
}

static struct module *unlink_module(struct modules *modules, struct module *module)
{
    DL_DELETE(modules->list, module);
    modules->bytes -= module->cubin.capacity;
    return module;
}

static bool holds(const struct modules *modules, const struct module *wanted)
{
    const struct module *module;

    DL_FOREACH (modules->list, module) {
        if (module->checksum == wanted->checksum &&
            !memcmp(module->digest, wanted->digest, sizeof(module->digest)))
            return true;
    }
    return false;
}

void modules_add(struct modules *modules, uint64_t checksum, const void *cubin, size_t size)
{
    struct module *module = calloc(1, sizeof(*module));

    if (!module)
        return;
    int result = cubin_trim(cubin, size, CACHE_BYTES_MOST, &module->cubin);
    if (result < 0) {
        log_line("cannot keep a cubin of %zu bytes: error %d", size, -result);
        module_destroy(module);
        return;
    }
    module->checksum = checksum;
    cubin_digest(module->cubin.data, module->cubin.size, module->digest);

    pthread_mutex_lock(&modules->lock);
    if (holds(modules, module)) {
        module_destroy(module);
    } else {
        while (modules->list && modules->bytes + module->cubin.capacity > CACHE_BYTES_MOST)
            module_destroy(unlink_module(modules, modules->list));
        DL_APPEND(modules->list, module);
        modules->bytes += module->cubin.capacity;
    }
    pthread_mutex_unlock(&modules->lock);
}

struct module *modules_take(struct modules *modules, uint64_t checksum)
{
    struct module *module;

    pthread_mutex_lock(&modules->lock);
    DL_SEARCH_SCALAR(modules->list, module, checksum, checksum);
    if (module)
        unlink_module(modules, module);
    pthread_mutex_unlock(&modules->lock);
    return module;
}

void modules_clear(struct modules *modules)
{
    pthread_mutex_lock(&modules->lock);
    while (modules->list)
        module_destroy(unlink_module(modules, modules->list));
    pthread_mutex_unlock(&modules->lock);
}
