/* A meter for each of the daemon's standing captures. Any thread may call. */
#ifndef PCSAMP_CLIENT_EXPORTER_METRICS_H
#define PCSAMP_CLIENT_EXPORTER_METRICS_H

#include "client/exporter/meter.h"

#include <pthread.h>

/* Zero it, and set the first three fields. */
struct metrics {
    pthread_mutex_t lock; /* guards the meters, `up` and `due`; held while the daemon is asked */
    const char *socket;
    int64_t began; /* on the wall clock; what ran before is not counted */
    struct meter *meters;
    bool up;     /* the daemon answered the last update */
    int64_t due; /* the next update without a scrape; monotonic */
};

/* Reads what is new, and writes it all in Prometheus's text format. */
void metrics_scrape(struct metrics *metrics, struct buffer *page);
/* Call it now and then: it keeps the intervals short while nobody scrapes. */
void metrics_tick(struct metrics *metrics);
void metrics_release(struct metrics *metrics);

#endif
