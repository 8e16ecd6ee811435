/* The frame of a command that makes one request to a running daemon. */
#ifndef PCSAMP_EXCHANGE_H
#define PCSAMP_EXCHANGE_H

#include "client/options.h"
#include "client/session/session.h"

struct exchange {
    const struct options *options;
    struct session session;
    struct reply reply;
    struct error error;
};

/* Makes the request and shows the answer. STATUS_FAILED and STATUS_REFUSED set the error. */
typedef enum status exchange_step(struct exchange *exchange);

/* Connects, runs `step`, prints its error and cleans up. Returns the exit status. */
int exchange_run(const struct options *options, exchange_step *step);

#endif
