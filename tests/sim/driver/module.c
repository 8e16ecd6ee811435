#include "tests/sim/driver/module.h"

#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/util.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sim_module *modules;

static void announce(CUpti_CallbackIdResource event, struct sim_module *module)
{
    const struct sim_hooks *hooks = sim_hooks();

    if (hooks)
        hooks->module_event(event, module);
}

struct sim_module *sim_module_load(CUcontext context, const char *name, struct sim_cubin cubin,
                                   bool lazy)
{
    struct sim_module *module = sim_allocate(sizeof(*module));

    module->name = sim_intern(name);
    module->context = context;
    module->cubin = cubin;
    module->weak_checksum = sim_cubin_checksum(cubin.bytes, cubin.size);
    module->checksum = module->weak_checksum;
    module->announced = !lazy;

    pthread_mutex_lock(&lock);
    module->id = modules ? modules->id + 1 : 1;
    module->next = modules;
    modules = module;
    pthread_mutex_unlock(&lock);

    if (!lazy)
        announce(CUPTI_CBID_RESOURCE_MODULE_LOADED, module);
    return module;
}

void sim_module_use(struct sim_module *module)
{
    if (module->announced)
        return;
    pthread_mutex_lock(sim_loader_lock());
    if (!module->announced)
        announce(CUPTI_CBID_RESOURCE_MODULE_LOADED, module);
    module->announced = true;
    pthread_mutex_unlock(sim_loader_lock());
}

void sim_module_unload(struct sim_module *module)
{
    if (module->announced)
        announce(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, module);
    pthread_mutex_lock(&lock);
    free(module->cubin.bytes);
    module->cubin = (struct sim_cubin){0};
    pthread_mutex_unlock(&lock);
}

/* The latest loaded module that has this context or this name. */
static struct sim_module *find(CUcontext context, const char *name)
{
    struct sim_module *module;

    pthread_mutex_lock(&lock);
    for (module = modules; module; module = module->next) {
        if (module->cubin.bytes &&
            (name ? strcmp(module->name, name) == 0 : module->context == context))
            break;
    }
    pthread_mutex_unlock(&lock);
    return module;
}

void sim_module_unload_all(CUcontext context)
{
    for (struct sim_module *module; (module = find(context, NULL));)
        sim_module_unload(module);
}

struct sim_module *sim_module_find(const char *name)
{
    return find(NULL, name);
}

uint32_t sim_module_function(struct sim_module *module, const char *name)
{
    pthread_mutex_lock(&lock);
    uint32_t index = sim_cubin_function(&module->cubin, name);
    pthread_mutex_unlock(&lock);
    return index;
}

struct sim_cubin sim_module_copy(struct sim_module *module)
{
    pthread_mutex_lock(&lock);
    struct sim_cubin copy = module->cubin;
    if (copy.bytes)
        copy.bytes = sim_copy(copy.bytes, copy.size);
    pthread_mutex_unlock(&lock);
    return copy;
}

uint32_t sim_module_count(void)
{
    pthread_mutex_lock(&lock);
    uint32_t count = modules ? modules->id : 0;
    pthread_mutex_unlock(&lock);
    return count;
}

bool sim_module_is_loaded(struct sim_module *module)
{
    pthread_mutex_lock(&lock);
    bool loaded = module->cubin.bytes;
    pthread_mutex_unlock(&lock);
    return loaded;
}

void sim_module_reset_checksums(void)
{
    pthread_mutex_lock(&lock);
    for (struct sim_module *module = modules; module; module = module->next) {
        module->checksum = module->weak_checksum;
        module->met = 0;
    }
    pthread_mutex_unlock(&lock);
}
