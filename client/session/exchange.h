/* One request to one daemon, from connecting to closing. */
#ifndef PCSAMP_CLIENT_SESSION_EXCHANGE_H
#define PCSAMP_CLIENT_SESSION_EXCHANGE_H

#include "client/session/session.h"

/* Makes the request, and prints nothing. Any status but STATUS_DONE sets the error. */
typedef enum status exchange_step(struct session *session, const void *argument,
                                  struct reply *reply, struct error *error);

struct question {
    exchange_step *ask;
    const void *argument;
};

extern const struct question question_of_status;

enum status exchange_run(const char *socket, int patience_ms, struct question question,
                         struct reply *reply, struct error *error);

#endif
