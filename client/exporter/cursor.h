/*
 * Reads a standing capture interval by interval. The daemon keeps its data in slices; a cursor has
 * it cut them at the end of each interval and pin that cut, and begins the next interval there. So
 * no time is lost or repeated, whoever else reads. It never starts a capture. One thread at a time
 * may use a cursor.
 */
#ifndef PCSAMP_CLIENT_EXPORTER_CURSOR_H
#define PCSAMP_CLIENT_EXPORTER_CURSOR_H

#include "client/session/session.h"

/* Zero it, and set `socket` and `capture`. */
struct cursor {
    const char *socket;
    char capture[CAPTURE_NAME_SIZE];
    int64_t since;          /* where the next interval begins, on the wall clock */
    int64_t offset;         /* wall minus monotonic clock at the last request, or 0 */
    struct session session; /* the cut stays pinned while this is open */
    bool connected;
};

/* Sets `since` to now. */
int cursor_begin(struct cursor *cursor, struct error *error);
/*
 * Dumps from `since` to now; the caller then moves `since` to `*until`. -ESTALE means that the cut
 * is gone and the dump would repeat time: the interval is skipped, and `since` has been moved.
 */
int cursor_read(struct cursor *cursor, struct query query, struct reply *reply, int64_t *until,
                struct error *error);
void cursor_close(struct cursor *cursor);

/* The daemon's status document, or NULL. The caller releases it. */
json_t *cursor_ask_status(const char *socket, struct error *error);
/* Whether an entry of the status's "captures" is a standing capture that is running. */
bool cursor_can_follow(const json_t *capture);

#endif
