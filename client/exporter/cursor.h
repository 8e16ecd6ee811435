/*
 * Reads a standing capture interval by interval. Each begins at the very cut at which the last one
 * ended, so no time is lost or repeated, and other readers make no difference. It asks only for the
 * status, a cut and dumps: nothing here can start a capture. One thread at a time may use a cursor.
 */
#ifndef PCSAMP_CLIENT_EXPORTER_CURSOR_H
#define PCSAMP_CLIENT_EXPORTER_CURSOR_H

#include "client/session/session.h"

/* Set `socket` and `capture` in a zeroed one. */
struct cursor {
    const char *socket;
    char capture[CAPTURE_NAME_SIZE];
    int64_t since;          /* where the next interval begins, on the wall clock */
    int64_t offset;         /* of that clock from the monotonic one, when it was last used; or 0 */
    struct session session; /* while it lasts, the daemon keeps the cut */
    bool connected;
};

/* Sets `since` to now. */
int cursor_begin(struct cursor *cursor, struct error *error);
/*
 * Dumps from `since` to now, and leaves it to the caller to move `since` to `*until`. With -ESTALE
 * the cut is gone, so that the dump would repeat time; then `since` has been moved.
 */
int cursor_read(struct cursor *cursor, struct query query, struct reply *reply, int64_t *until,
                struct error *error);
void cursor_close(struct cursor *cursor);

/* The daemon's status document, or NULL. The caller releases it. */
json_t *cursor_ask_status(const char *socket, struct error *error);
/* Takes an entry of its captures. */
bool cursor_can_follow(const json_t *capture);

#endif
