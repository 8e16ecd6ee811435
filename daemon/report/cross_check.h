/*
 * Finds kernels whose figures CUPTI got wrong. Launch callbacks, kernel records and PC samples all
 * observe the same work. The library compares the first two, and sends MESSAGE_KERNEL_NOTE where
 * they differ. This adds the samples, and decides each kernel's gpu_caveat label.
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
 * Takes a process's coalesced rows, and counts what it finds in `report`. With `open_ended`, some
 * samples' kernel records may be yet to come.
 */
struct caveats cross_check(struct process_report *report, const struct row_list *rows,
                           bool open_ended);
enum caveat caveats_find(const struct caveats *caveats, const struct row_key *key);
/* Unless the kernel has another. */
void caveats_add(struct caveats *caveats, const struct row_key *key, enum caveat caveat);
void caveats_release(struct caveats *caveats);

#endif
