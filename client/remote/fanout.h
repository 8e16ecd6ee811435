/*
 * Sends one request to many hosts at once, through the user's own ssh.
 *
 *     pcsampctl ─ worker ─ supervisor ─ ssh -L ─ the host's daemon
 *
 * Each host gets a worker process, up to --parallel at a time, so that one that hangs at any step
 * can be killed at its deadline without touching the others. The worker opens a tunnel (tunnel.h),
 * asks through it as it would a local daemon, and writes the answer to a pipe. A killed worker
 * cannot clean up, so ssh runs under a supervisor (supervisor.h), which does. The supervisor holds
 * the pipe open too, so its end tells that nothing is left behind. gather.h merges the answers.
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

/* An answer for each of the options' hosts, in their order. Shows progress on a terminal. */
struct answer *fanout_ask(const struct options *options, struct question question);
/* Names each host that failed. STATUS_DONE if none did, STATUS_REFUSED if all refused. */
enum status answers_judge(const struct answer *answers, size_t count);
void answers_destroy(struct answer *answers, size_t count);

#endif
