/* A meter for each of the daemon's standing captures. Any thread may call. */
#ifndef PCSAMP_CLIENT_EXPORTER_METRICS_H
#define PCSAMP_CLIENT_EXPORTER_METRICS_H

#include "client/exporter/meter.h"

#include <pthread.h>

/* Set the first three fields. */
struct metrics {
    pthread_mutex_t lock;
    const char *socket;
    int64_t began; /* on the wall clock; what ran before is not counted */
    struct meter *meters;
    bool up;
    int64_t due;
};

/* Reads what is new, and writes it all in Prometheus's text format. */
void metrics_scrape(struct metrics *metrics, struct buffer *page);
/* Call it now and then: it keeps the intervals short while nobody scrapes. */
void metrics_tick(struct metrics *metrics);
void metrics_release(struct metrics *metrics);

#endif
