/*
 * Attaches to CUPTI, and runs the thread that reads from it and winds it down. CUPTI can keep that
 * thread waiting for as long as a kernel runs, so it never touches the socket.
 */
#ifndef PCSAMP_INJECT_COLLECTOR_H
#define PCSAMP_INJECT_COLLECTOR_H

#include "inject/collect/callbacks.h"
#include "inject/collect/tracer.h"

enum collector_goal {
    GOAL_COLLECT,
    GOAL_STOP, /* the job goes on without us */
    GOAL_EXIT, /* the job is exiting */
};

struct collector {
    struct inbox *inbox;
    struct settings settings;
    struct cupti cupti;
    struct tracer tracer;
    struct gate gate;
    struct leases leases;
    struct contexts contexts;
    struct bursts bursts;
    struct callbacks callbacks;
    bool sampling;
    uint64_t launches_seen;
    unsigned silent_ticks;
    atomic_bool running; /* its thread, which may outlast the delivery of data */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    enum collector_goal goal;
    uint64_t flush_wanted;
    bool woken;
    bool delivering;
};

void collector_init(struct collector *collector, struct inbox *inbox, struct modules *modules);
/* From inside cuInit, before the first context exists. Troubles go to the inbox. */
void collector_attach(struct collector *collector, const struct settings *settings);

/* Any thread may call these three, and none of them waits. */
void collector_request(struct collector *collector, enum collector_goal goal);
/* An ITEM_FLUSHED will follow the data; false if the collector has posted all that it ever will. */
bool collector_flush(struct collector *collector, uint64_t id);
bool collector_is_delivering(struct collector *collector);

#endif
