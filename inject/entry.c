/* The library's life in a job: loaded by cuInit, copied by fork, ended by exit. */
#include "inject/log.h"
#include "inject/send/courier.h"
#include "inject/send/handshake.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The most that a job's exit is delayed, whatever the GPU or the daemon does. */
static const int64_t EXIT_LIMIT = 3 * SECOND;

/* Never freed: CUPTI's threads can reach it until the process is gone. */
static struct {
    pid_t owner;
    struct link link;
    struct inbox inbox;
    struct modules modules;
    struct collector collector;
    struct courier courier;
} guest;

static void at_exit(void)
{
    int saved_errno = errno;

    if (getpid() != guest.owner)
        return;
    collector_request(&guest.collector, GOAL_EXIT);
    courier_finish(&guest.courier, EXIT_LIMIT);
    guest.collector.contexts.frozen = true;
    errno = saved_errno;
}

static void in_forked_child(void)
{
    int saved_errno = errno;

    link_disown(&guest.link);
    errno = saved_errno;
}

/* The daemon decides, but none can make a process sample against its own variable. */
static void heed_own_tier(struct settings *settings)
{
    struct error error;
    enum tier own;

    if (tier_resolve(span_of(NULL), span_of(getenv(ENV_TIER)), &own, &error) == 0 &&
        (settings->tier == TIER_OFF ||
         tier_agree(settings->tier, "the daemon", own, ENV_TIER, &own, &error) == 0))
        return;
    inbox_trouble(&guest.inbox, COUNTER_TIER_REFUSED, "%s", error.text);
    *settings = (struct settings){.tier = TIER_OFF, .trace = true};
}

static void initialize(void)
{
    struct settings settings;
    char text[128];

    log_open();
    enum handshake outcome = handshake(&guest.link, &settings);
    if (outcome == HANDSHAKE_FAILED)
        return;

    guest.owner = getpid();
    inbox_init(&guest.inbox);
    modules_init(&guest.modules);
    collector_init(&guest.collector, &guest.inbox, &guest.modules);
    pthread_atfork(NULL, NULL, in_forked_child);
    if (outcome == HANDSHAKE_COLLECT) {
        heed_own_tier(&settings);
        log_line("collecting: %s", settings_describe(&settings, text));
        collector_attach(&guest.collector, &settings);
        /* After CUPTI is loaded, so that it runs before CUPTI's own handlers. */
        atexit(at_exit);
    } else {
        log_line("dormant: no capture selects this process");
    }
    if (!courier_start(&guest.courier, &guest.link, &guest.collector,
                       outcome == HANDSHAKE_COLLECT)) {
        collector_request(&guest.collector, GOAL_STOP);
        link_close(&guest.link);
    }
}

__attribute__((visibility("default"))) int InitializeInjection(void);

/* The driver calls this from the job's first cuInit. */
int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;

    if (!atomic_flag_test_and_set(&called))
        initialize();
    errno = saved_errno;
    return 1;
}
