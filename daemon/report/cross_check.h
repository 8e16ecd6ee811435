/*
 * Launches, kernel records and PC samples are three witnesses of the same work. The library holds
 * the first two against each other, and sends notes. This adds the samples, and decides which
 * kernels' figures cannot be taken as they stand.
 */
#ifndef PCSAMP_DAEMON_REPORT_CROSS_CHECK_H
#define PCSAMP_DAEMON_REPORT_CROSS_CHECK_H

#include "daemon/report/snapshot.h"

/* A zeroed struct is empty. */
struct caveats {
    struct caveat_entry *entries;
    size_t count, room;
};

/*
 * Takes a process's coalesced rows, and counts what it finds in `share`. With `open_ended`, samples
 * may be there whose records are yet to come.
 */
struct caveats cross_check(struct process_report *report, const struct row_list *rows,
                           bool open_ended);
enum caveat caveats_find(const struct caveats *caveats, const struct row_key *key);
void caveats_release(struct caveats *caveats);

#endif
