/* The library's life in a job: loaded by cuInit, copied by fork, ended by exit. */
#include "inject/hooks/preload.h"
#include "inject/loader/loader.h"
#include "inject/send/sender.h"
#include "inject/util/log.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* The most that a job's exit is delayed, whatever the GPU or the daemon does. */
static const int64_t EXIT_LIMIT = 3 * SECOND;

/* Never freed: CUPTI's threads can reach it until the process is gone. */
static struct {
    pid_t owner;
    _Atomic pid_t leaving; /* the thread that has called _exit(), or 0 */
    struct environment environment;
    struct collector collector;
    struct sender sender;
} guest;

static void finish_collecting(struct collector *collector)
{
    int64_t deadline = clock_monotonic() + EXIT_LIMIT;

    pauses_begin(&collector->hooks.pauses);
    await_flag(&collector->finished, deadline);
    collector->hooks.contexts.frozen = true;
    sender_await_delivery(&guest.sender, deadline);
    pauses_end(&collector->hooks.pauses);
}

static void before_exit_handlers(void *unused)
{
    int saved_errno = errno;

    (void)unused;
    if (getpid() == guest.owner)
        exit_guard_await(&guest.collector.exit_guard);
    errno = saved_errno;
}

/* _exit() would have ended every thread by now, so no other may decide the job's status. */
static void yield_to_immediate_exit(void)
{
    if (getpid() == guest.owner && guest.leaving && guest.leaving != gettid())
        thread_park();
}

/* It takes no lock, as a signal handler may call _exit(). */
static void at_immediate_exit(void)
{
    int64_t deadline = clock_monotonic() + EXIT_LIMIT;
    sigset_t all;

    if (getpid() != guest.owner)
        return;
    /* A handler of the job's could jump out of here. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (!atomic_compare_exchange_strong(&guest.leaving, &(pid_t){0}, gettid()))
        yield_to_immediate_exit();
    else if (collector_exit_safely(&guest.collector))
        await_flag(&guest.collector.finished, deadline);
    while (guest.sender.owing && clock_monotonic() < deadline)
        thread_sleep(MILLISECOND);
}

/* It is registered twice, and acts on the first call. */
static void at_exit(void)
{
    int saved_errno = errno;

    before_exit_handlers(NULL);
    if (getpid() == guest.owner && collector_exit(&guest.collector))
        finish_collecting(&guest.collector);
    yield_to_immediate_exit();
    errno = saved_errno;
}

/* glibc's support for C++'s thread_local. exit() runs the caller's destructors before any handler.
 */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *in_module);

static void before_fork(void)
{
    int64_t began = clock_monotonic();

    if (loader_before_fork())
        pauses_add(&guest.collector.hooks.pauses, began);
    link_before_fork(&guest.sender.link);
}

static void in_parent(void)
{
    link_after_fork(&guest.sender.link, false);
    loader_after_fork(false);
}

static void in_child(void)
{
    int saved_errno = errno;

    preload_disconnect(&guest.collector.hooks);
    link_after_fork(&guest.sender.link, true);
    loader_after_fork(true);
    errno = saved_errno;
}

static bool start(struct collector *collector)
{
    collector_init(collector, &guest.environment, at_exit, at_immediate_exit);
    driver_bind();
    preload_connect(&collector->hooks);
    /* Another thread's destructors also run when only that thread ends. */
    if (gettid() == guest.owner)
        __cxa_thread_atexit_impl(before_exit_handlers, NULL, &guest);
    return pthread_atfork(before_fork, in_parent, in_child) == 0 && atexit(at_exit) == 0 &&
           sender_start(&guest.sender, collector);
}

static void initialize(void)
{
    struct collector *collector = &guest.collector;
    struct error ignored;

    log_open();
    if (attach_mode_parse(getenv(ENV_ATTACH), &ignored) == ATTACH_NEVER) {
        log_line(ENV_ATTACH " is never, so the library does nothing");
        return;
    }
    guest.owner = getpid();
    link_init(&guest.sender.link);
    if (!environment_read(&guest.environment) || !start(collector)) {
        preload_disconnect(&collector->hooks);
        log_line("the job has no memory or no thread to spare; it runs without collection");
        return;
    }
    pauses_begin(&collector->hooks.pauses);
    sender_await_answer(&guest.sender);
    collector_release(collector);
    pauses_end(&collector->hooks.pauses);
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
