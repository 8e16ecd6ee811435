/*
 * The thread that attaches to CUPTI, reads from it and detaches, as the daemon commands. CUPTI can
 * keep it waiting, so it never touches the socket. It is started by the first command to collect.
 * This file passes it requests, and machine.h tells what it does. A process has one, never freed.
 */
#ifndef PCSAMP_INJECT_CONTROL_COLLECTOR_H
#define PCSAMP_INJECT_CONTROL_COLLECTOR_H

#include "inject/control/machine.h"

struct collector {
    struct hooks hooks;
    struct machine machine; /* its thread's own */
    struct exit_guard exit_guard;

    atomic_bool busy;     /* it may post at any moment */
    atomic_bool finished; /* the job is exiting, and everything is posted */
    atomic_bool exiting;
    _Atomic int64_t request_since; /* when the oldest request below came, or 0 */

    pthread_mutex_t lock; /* guards the rest; only the wakeup's lock nests in it */
    struct command next_command;
    uint64_t flush_wanted;
    bool running;
    bool released; /* cuInit's thread is done with it */
    bool loading;  /* CUPTI's libraries, which can take seconds; it has no data meanwhile */
};

/* The handlers must call collector_exit() and collector_exit_safely(). */
void collector_init(struct collector *collector, const struct environment *environment,
                    void (*at_exit)(void), void (*at_immediate_exit)(void));
/* From inside cuInit, once. If it has a command by now, it attaches on this very thread. */
void collector_release(struct collector *collector);

/* Any thread may call these three, and none of them waits. This returns the command's number. */
uint64_t collector_command(struct collector *collector, struct command command);
/* An ITEM_FLUSHED will follow the data; false if there is no data to wait for. */
bool collector_flush(struct collector *collector, uint64_t id);
/* Returns whether `finished` is to be waited for. */
bool collector_exit(struct collector *collector);
/* The same for a signal handler. The sender then wakes the collector. */
bool collector_exit_safely(struct collector *collector);

#endif
