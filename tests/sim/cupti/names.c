#include "tests/sim/cupti/names.h"

#include "tests/sim/driver/module.h"
#include "tests/sim/driver/util.h"

#include <stdlib.h>
#include <string.h>

struct lent_name {
    const char *interned;
    char *copy;
    struct lent_name *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lent_name *lent;
static const struct sim_module *latest_module;
static const char *latest_name;
static const char *stale_name;
static uint32_t stale_after; /* a module's id */

const char *names_of_record(const struct sim_launch *launch)
{
    pthread_mutex_lock(&lock);
    bool stale = stale_name && launch->module && launch->module->id > stale_after;
    const char *name = stale ? stale_name : launch->kernel;
    latest_module = launch->module;
    latest_name = name;
    pthread_mutex_unlock(&lock);
    return name;
}

void names_unloading(const struct sim_module *module)
{
    uint32_t count = sim_module_count();

    pthread_mutex_lock(&lock);
    if (module == latest_module && !stale_name) {
        stale_name = latest_name;
        stale_after = count;
    }
    pthread_mutex_unlock(&lock);
}

char *names_of_sample(const char *function)
{
    pthread_mutex_lock(&lock);
    struct lent_name *name = lent;
    while (name && name->interned != function)
        name = name->next;
    if (!name) {
        name = sim_allocate(sizeof(*name));
        *name = (struct lent_name){function, sim_copy(function, strlen(function)), lent};
        lent = name;
    }
    pthread_mutex_unlock(&lock);
    return name->copy;
}

void names_finalize(void)
{
    pthread_mutex_lock(&lock);
    for (struct lent_name *next; lent; lent = next) {
        next = lent->next;
        free(lent);
    }
    stale_name = NULL;
    latest_module = NULL;
    pthread_mutex_unlock(&lock);
}
