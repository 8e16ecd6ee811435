/*
 * For how long each device has run anything of one process. Work on several streams overlaps, and
 * its records come in no order, so the time that is covered is remembered: the recent past exactly,
 * and older time as ever longer spans whose idle part is taken to be spread evenly.
 */
#ifndef PCSAMP_DAEMON_INGEST_BUSY_H
#define PCSAMP_DAEMON_INGEST_BUSY_H

#include <stddef.h>
#include <stdint.h>

struct busy_span {
    int64_t start, end;
    int64_t idle; /* within it; 0 unless it stands for several */
};

struct busy_spans {
    struct busy_span *items;
    size_t count, room;
};

struct busy_device {
    struct busy_spans covered; /* in order, and apart */
    struct busy_spans noted;
};

/* A zeroed struct is empty. */
struct busy {
    struct busy_device *devices;
    size_t device_room;
};

void busy_note(struct busy *busy, uint16_t device, int64_t start, int64_t end);
/* Returns by how much the spans noted for a device below `device_room` add to its busy time. */
uint64_t busy_settle(struct busy *busy, uint16_t device);
size_t busy_footprint(const struct busy *busy);
void busy_release(struct busy *busy);

#endif
