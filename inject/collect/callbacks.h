/* Routes CUPTI's callbacks, which run on the job's threads. A process has one of these. */
#ifndef PCSAMP_INJECT_CALLBACKS_H
#define PCSAMP_INJECT_CALLBACKS_H

#include "inject/collect/bursts.h"
#include "inject/modules.h"

struct callbacks {
    const struct cupti *cupti;
    struct contexts *contexts;
    struct bursts *bursts; /* NULL outside the serialized tier */
    struct modules *modules;
    CUpti_SubscriberHandle subscriber;
    bool weak_checksums;
};

/* Becomes CUPTI's one subscriber, which is told of nothing but fatal errors. */
CUptiResult callbacks_subscribe(struct callbacks *callbacks, struct error *error);
/* Switches on what sampling needs: contexts, modules, launches and stream captures. */
int callbacks_enable(struct callbacks *callbacks, struct error *error);
/* The gate must not be closed again afterwards: a launch inside it may never be seen to leave. */
void callbacks_disable(struct callbacks *callbacks);

#endif
