#include "tests/sim/driver/hooks.h"

#include <stdatomic.h>

static const struct sim_hooks *_Atomic attached;
static _Atomic uint32_t attaches;
static const char *_Atomic subscriber;

const struct sim_hooks *sim_hooks(void)
{
    return attached;
}

bool sim_hooks_attach(const struct sim_hooks *hooks)
{
    const struct sim_hooks *earlier = NULL;

    attaches += atomic_compare_exchange_strong(&attached, &earlier, hooks);
    return !earlier || earlier == hooks;
}

uint32_t sim_hooks_attaches(void)
{
    return attaches;
}

void sim_hooks_detach(const struct sim_hooks *hooks)
{
    atomic_compare_exchange_strong(&attached, &hooks, NULL);
}

const char *sim_subscription_take(const char *name)
{
    const char *holder = NULL;

    atomic_compare_exchange_strong(&subscriber, &holder, name);
    return holder;
}

void sim_subscription_release(const char *name)
{
    atomic_compare_exchange_strong(&subscriber, &name, NULL);
}

pthread_mutex_t *sim_loader_lock(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    return &lock;
}
