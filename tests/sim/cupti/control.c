#include "tests/sim/cupti/control.h"

#include <utlist.h>

#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sim_call *launches;
static unsigned operations;
static const char *latest_operation;

void control_launch_begin(struct sim_call *call)
{
    call->thread = pthread_self();
    pthread_mutex_lock(&lock);
    sim_rule_check(RULE_CONTROL_DURING_LAUNCH, !operations, latest_operation);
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
        sim_rule_check(RULE_UNTRACE_DURING_LAUNCH, !sim_api_launches(call->api), operation);
    pthread_mutex_unlock(&lock);
}

void control_operate(const char *operation)
{
    pthread_mutex_lock(&lock);
    operations++;
    latest_operation = operation;
    for (const struct sim_call *launch = launches; launch; launch = launch->next)
        sim_rule_check(RULE_CONTROL_DURING_LAUNCH, pthread_equal(launch->thread, pthread_self()),
                       operation);
    pthread_mutex_unlock(&lock);

    sim_wait_until(sim_now() + sim_knobs()->control_ns);

    pthread_mutex_lock(&lock);
    operations--;
    pthread_mutex_unlock(&lock);
}
