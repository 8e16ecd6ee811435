#include "tests/sim/cupti/control.h"

#include <utlist.h>

#include "tests/sim/cupti/callbacks.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sim_call *launches;
static unsigned operations;
static const char *latest_operation;

static void check(const struct sim_call *launch)
{
    /* No gate could have seen a launch that began before its callback was enabled. */
    bool excused = !launch->stuck && !sim_call_is_seen(launch) &&
                   callbacks_enabled(CUPTI_CB_DOMAIN_DRIVER_API, launch->api->id);

    sim_rule_check(RULE_CONTROL_DURING_LAUNCH, excused, latest_operation);
}

void control_launch_begin(struct sim_call *call)
{
    call->thread = pthread_self();
    pthread_mutex_lock(&lock);
    if (operations)
        check(call);
    DL_APPEND(launches, call);
    pthread_mutex_unlock(&lock);
}

void control_launch_end(struct sim_call *call)
{
    pthread_mutex_lock(&lock);
    DL_DELETE(launches, call);
    pthread_mutex_unlock(&lock);
}

bool control_is_launching(void)
{
    pthread_mutex_lock(&lock);
    bool any = false;
    for (const struct sim_call *call = launches; call; call = call->next)
        any |= sim_api_launches(call->api);
    pthread_mutex_unlock(&lock);
    return any;
}

void control_end_tracing(const char *operation)
{
    pthread_mutex_lock(&lock);
    for (const struct sim_call *call = launches; call; call = call->next)
        sim_rule_check(RULE_UNTRACE_DURING_LAUNCH,
                       !sim_api_launches(call->api) || !sim_call_is_seen(call), operation);
    pthread_mutex_unlock(&lock);
}

void control_operate(const char *operation)
{
    pthread_mutex_lock(&lock);
    operations++;
    latest_operation = operation;
    for (const struct sim_call *launch = launches; launch; launch = launch->next) {
        if (!pthread_equal(launch->thread, pthread_self()))
            check(launch);
    }
    pthread_mutex_unlock(&lock);

    sim_wait_until(sim_now() + sim_knobs()->control_ns);

    pthread_mutex_lock(&lock);
    operations--;
    pthread_mutex_unlock(&lock);
}
