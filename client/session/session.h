/* A client's requests to the daemon. */
#ifndef PCSAMP_CLIENT_SESSION_SESSION_H
#define PCSAMP_CLIENT_SESSION_SESSION_H

#include "client/session/peer.h"
#include "client/session/recording.h"
#include "protocol/base/json.h"
#include "protocol/protocol.h"
#include "protocol/settings/query.h"

enum {
    SESSION_PATIENCE_MS = 120000
};

struct session {
    struct peer peer;
    uint64_t minor;              /* of the daemon's protocol */
    int patience_ms;             /* how long the daemon may stay silent */
    struct recording *recording; /* gets MESSAGE_RECORDED, if not NULL */
};

/* A zeroed struct is empty. */
struct reply {
    struct buffer profile;
    json_t *document;
};

/* Returns 0 or a negative errno. Close it whatever the result. */
int session_open(struct session *session, const char *path, int patience_ms, struct error *error);
void session_close(struct session *session);

/* These return an exit status, with the error set unless it is 0. They release `message`. */
enum status session_call(struct session *session, struct buffer *message, struct reply *reply,
                         struct error *error);
/* `kind` is MESSAGE_STOP, _DUMP, _HEALTH or _SYNC. `name` replaces the query's. */
enum status session_ask(struct session *session, enum message_kind kind, struct query query,
                        struct span name, struct reply *reply, struct error *error);
enum status session_start(struct session *session, const struct request *request,
                          struct reply *reply, struct error *error);

/* Takes in what has arrived between requests, without waiting. Fails if the daemon is gone. */
int session_poll(struct session *session, struct error *error);

void reply_release(struct reply *reply);

#endif
