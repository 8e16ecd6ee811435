/*
 * Puts one question to many hosts at once. Each gets a process, so that a host that hangs at any
 * step can be ended at its deadline without touching the others.
 */
#ifndef PCSAMP_CLIENT_REMOTE_FANOUT_H
#define PCSAMP_CLIENT_REMOTE_FANOUT_H

#include "client/options/options.h"
#include "client/session/exchange.h"

struct answer {
    const struct host *host;
    enum status status;
    struct reply reply;
    char *error; /* NULL with STATUS_DONE */
};

/* Returns an answer for each of the options' hosts, in their order. Shows progress on a terminal.
 */
struct answer *fanout_ask(const struct options *options, struct question question);
/* Names each host that failed. STATUS_DONE if none did, STATUS_REFUSED if all refused. */
enum status answers_judge(const struct answer *answers, size_t count);
void answers_destroy(struct answer *answers, size_t count);

#endif
