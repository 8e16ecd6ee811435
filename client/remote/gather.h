/* Asks the daemon that the options name, or all of their hosts. */
#ifndef PCSAMP_CLIENT_REMOTE_GATHER_H
#define PCSAMP_CLIENT_REMOTE_GATHER_H

#include "client/merge/merge.h"
#include "client/remote/fanout.h"

/* `host` is NULL unless there are many. */
typedef void gather_show(void *context, const char *host, const json_t *document);

/* Shows each daemon's answer, prints each error, and returns the exit status. */
enum status gather_each(const struct options *options, struct question question, gather_show *show,
                        void *context);

struct report_request {
    enum message_kind kind;                                     /* MESSAGE_STOP, _DUMP or _HEALTH */
    const char *capture;                                        /* or NULL */
    void (*prepare)(struct profile *part, const void *options); /* for a merge; or NULL */
};

/*
 * Gets one health report, and with MESSAGE_DUMP one profile, and returns the exit status. If some
 * hosts fail, they are named on standard error, and the reply holds what the others gave. Only if
 * the reply has no document is the error set.
 */
enum status gather_report(const struct options *options, struct report_request request,
                          struct reply *reply, struct error *error);
/* merge_parts() into `reply`, with a warning if the result is too large for the views. */
void gather_merge(struct merge_part *parts, size_t count, const struct merge_options *options,
                  struct reply *reply);

#endif
