/*
 * How long each GPU was busy with one process's work: the union of its executions' intervals.
 * Streams overlap and records arrive out of order, so past intervals are remembered. To bound
 * memory, old ones are merged into longer spans whose idle time is taken to be evenly spread.
 */
#ifndef PCSAMP_DAEMON_INGEST_BUSY_H
#define PCSAMP_DAEMON_INGEST_BUSY_H

#include <stddef.h>
#include <stdint.h>

struct busy_span {
    int64_t start, end;
    int64_t idle; /* within it; 0 unless it was merged from several */
};

struct busy_spans {
    struct busy_span *items;
    size_t count, room;
};

struct busy_device {
    struct busy_spans covered; /* sorted and disjoint */
    struct busy_spans noted;
};

/* A zeroed struct is empty. */
struct busy {
    struct busy_device *devices;
    size_t device_room;
};

void busy_note(struct busy *busy, uint16_t device, int64_t start, int64_t end);
/* Merges the noted intervals in, and returns the busy time gained. `device` < `device_room`. */
uint64_t busy_settle(struct busy *busy, uint16_t device);
size_t busy_footprint(const struct busy *busy);
void busy_release(struct busy *busy);

#endif
