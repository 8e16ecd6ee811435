/*
 * libpcsamp.so's life in a job: loaded by cuInit, copied by fork, ended by exit. Start here.
 *
 * Five kinds of thread run the library's code:
 *
 * - The job's threads run hooks/ around each call of the driver. They note stacks, contexts and
 *   graphs, and may be held at the gate. They ask CUPTI only for ids and checksums, drain a burst's
 *   samples, and drain or disable a sampler whose module or context is about to go.
 * - The collector (control/) alone loads CUPTI, beside the running job. It initializes,
 *   configures and finalizes it with the job held at the gate. The thread that is in the job's
 *   first cuInit can stand in for it.
 * - CUPTI's threads, and the collector as it flushes, read buffers of records (cupti/tracer.c).
 * - The stack sampler (idle/) looks at the job's threads while they launch nothing.
 * - The sender (send/) alone uses the socket, and never calls CUPTI. A thread beside it reads
 *   source files for it (send/sources.h).
 *
 * The first four post their data to one bounded queue (util/queue.h), which the sender empties.
 */
#include "inject/hooks/preload.h"
#include "inject/loader/loader.h"
#include "inject/send/sender.h"
#include "inject/stack/ranges.h"
#include "inject/util/log.h"
#include "protocol/doctor_mark.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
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
} library;

static void finish_collecting(struct collector *collector)
{
    int64_t deadline = clock_monotonic() + EXIT_LIMIT;

    pauses_begin_last(&collector->hooks.pauses, deadline);
    await_flag(&collector->finished, deadline);
    collector->hooks.contexts.frozen = true;
    sender_await_delivery(&library.sender, deadline);
}

static void before_exit_handlers(void *unused)
{
    int saved_errno = errno;

    (void)unused;
    if (getpid() == library.owner) {
        spans_abandon(&library.collector.hooks.spans);
        exit_guard_await(&library.collector.exit_guard);
    }
    errno = saved_errno;
}

/* _exit() would have ended every thread by now, so no other may decide the job's status. */
static void yield_to_immediate_exit(void)
{
    if (getpid() == library.owner && library.leaving && library.leaving != gettid())
        thread_park();
}

/* It takes no lock, as a signal handler may call _exit(). */
static void at_immediate_exit(void)
{
    int64_t deadline = clock_monotonic() + EXIT_LIMIT;
    sigset_t all;

    if (getpid() != library.owner)
        return;
    /* A handler of the job's could jump out of here. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (!atomic_compare_exchange_strong(&library.leaving, &(pid_t){0}, gettid()))
        yield_to_immediate_exit();
    else if (collector_exit_safely(&library.collector))
        await_flag(&library.collector.finished, deadline);
    while (library.sender.undelivered && clock_monotonic() < deadline)
        thread_sleep(MILLISECOND);
}

/* It is registered twice, and acts on the first call. */
static void at_exit(void)
{
    int saved_errno = errno;

    before_exit_handlers(NULL);
    if (getpid() == library.owner && collector_exit(&library.collector))
        finish_collecting(&library.collector);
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
        pauses_add(&library.collector.hooks.pauses, began);
    link_before_fork(&library.sender.link);
    sampler_locks_before_fork(&library.collector.hooks.leases.locks);
}

static void in_parent(void)
{
    sampler_locks_after_fork(&library.collector.hooks.leases.locks, false);
    link_after_fork(&library.sender.link, false);
    loader_after_fork(false);
}

static void in_child(void)
{
    int saved_errno = errno;

    preload_disconnect(&library.collector.hooks);
    /* Autograd goes on here, and another thread may have held the lock of the tree of frames. */
    library.collector.hooks.stacks.recording = 0;
    library.collector.hooks.spans.open = false;
    ranges_watch(NULL, NULL);
    sampler_locks_after_fork(&library.collector.hooks.leases.locks, true);
    link_after_fork(&library.sender.link, true);
    loader_after_fork(true);
    errno = saved_errno;
}

static void mark(enum doctor_mark place, uintptr_t detail)
{
    syscall(SYS_getpid, (long)place, environ, detail);
}

static void mark_return(const struct hooks *hooks)
{
    const struct interpreter *interpreter = hooks->stacks.interpreter;
    bool reads_python = interpreter && interpreter->support == PYTHON_SUPPORTED &&
                        hooks->stacks.parts & 1 << STACK_PYTHON;

    mark(MARK_RETURNING,
         (hooks_are_gated(hooks) ? MARK_GATED : 0) | (reads_python ? MARK_READS_PYTHON : 0));
}

static bool start(struct collector *collector)
{
    mark(MARK_CONNECTING, (uintptr_t)library.environment.socket);
    collector_init(collector, &library.environment, at_exit, at_immediate_exit);
    driver_bind();
    preload_connect(&collector->hooks);
    stacks_prepare(&collector->hooks.stacks, &collector->hooks.queue, library.environment.stacks,
                   collector->hooks.gate.port, driver_address());
    /* It may be what keeps the GPU waiting, from before a capture begins until it ends. */
    threads_enlist(&collector->hooks.threads);
    /* Another thread's destructors also run when only that thread ends. */
    if (gettid() == library.owner)
        __cxa_thread_atexit_impl(before_exit_handlers, NULL, &library);
    return pthread_atfork(before_fork, in_parent, in_child) == 0 && atexit(at_exit) == 0 &&
           sender_start(&library.sender, collector);
}

static void initialize(void)
{
    struct collector *collector = &library.collector;
    struct error ignored;

    log_open();
    if (attach_mode_parse(getenv(ENV_ATTACH), &ignored) == ATTACH_NEVER) {
        log_line(ENV_ATTACH " is never, so the library does nothing");
        preload_ignore_calls();
        return;
    }
    library.owner = getpid();
    link_init(&library.sender.link);
    if (!environment_read(&library.environment) || !start(collector)) {
        preload_disconnect(&collector->hooks);
        log_line("the job has no memory or no thread to spare; it runs without collection");
        return;
    }
    pauses_begin(&collector->hooks.pauses);
    sender_await_answer(&library.sender);
    collector_release(collector);
    pauses_end(&collector->hooks.pauses);
}

__attribute__((visibility("default"))) int InitializeInjection(void);

/* The driver calls this from the job's first cuInit. */
int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;

    if (!atomic_flag_test_and_set(&called)) {
        initialize();
        mark_return(&library.collector.hooks);
    }
    errno = saved_errno;
    return 1;
}
