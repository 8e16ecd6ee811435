/* Ends collection without harming a job that may still be busy. For the collector's thread. */
#ifndef PCSAMP_INJECT_WIND_DOWN_H
#define PCSAMP_INJECT_WIND_DOWN_H

#include "inject/collect/collector.h"

/*
 * Holds the job's launches until its kernels have ended, then runs `action`. Gives up after
 * `limit`, or at once during a stream capture. Returns whether it ran.
 */
bool with_idle_gpu(struct collector *collector, int64_t limit, void (*action)(struct contexts *));

/* Posts the last data, in bounded time. Returns the time up to which the windows are complete. */
int64_t wind_down_deliver(struct collector *collector, enum collector_goal goal);
/* Switches off whatever still costs the job something. Returns false if it must be tried again. */
bool wind_down_finish(struct collector *collector);

#endif
