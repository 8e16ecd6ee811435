/* One stretch of a process's time in a capture. For the loop's thread. */
#ifndef PCSAMP_DAEMON_POLICY_MEMBERSHIP_H
#define PCSAMP_DAEMON_POLICY_MEMBERSHIP_H

#include "daemon/ingest/process.h"

#define NOT_ENDED INT64_MAX

struct membership {
    struct membership *prev, *next;
    struct membership *prev_of_process, *next_of_process;
    struct capture *capture;
    struct process *process; /* held */
    int64_t began, ended;    /* on the wall clock */
    bool collected;          /* otherwise only its counters say why not */
    bool gave_way;           /* or this: it is a standing capture's, and another has the process */
    bool wanted;             /* false once it only waits for the last data */
    struct settings settings;
    struct tags tags;                 /* the capture's at the time */
    uint64_t first_epoch, end_epoch;  /* its slices; the end is excluded */
    uint64_t counters[COUNTER_COUNT]; /* what its slices do not hold */
    enum counter refusal;             /* COUNTER_COUNT, or the one that `reason` explains */
    char *reason;
    char *details[COUNTER_COUNT]; /* the process's, once it has ended */
    bool cubins_missed;
};

#define EACH_MEMBERSHIP(process, membership)                                      \
    for (struct membership * (membership) = (process)->memberships; (membership); \
         (membership) = (membership)->next_of_process)

/* These two are for capture.c. A new one collects nothing yet, and takes the tags over. */
struct membership *membership_create(struct capture *capture, struct process *process,
                                     struct tags tags);
void membership_destroy(struct membership *membership);
bool membership_is_open(const struct membership *membership);
bool membership_owns(const struct membership *membership, const struct slice *slice);
/* Those of its process while it is open. */
char *const *membership_details(const struct membership *membership);
bool membership_missed_cubins(const struct membership *membership);

void membership_refuse(struct membership *membership, enum counter refusal, const char *reason);
/* From now on the process's data belongs to the capture. */
void membership_begin(struct membership *membership, const struct settings *settings);
/* Returns whether this was the last that wanted the process. */
bool membership_unwant(struct membership *membership);
/* Does nothing to one that has ended. */
void membership_end(struct membership *membership);
/* Books MESSAGE_TIMES. Pauses that follow a capture are those of detaching, and count as its own.
 */
void memberships_add_times(struct process *process, const uint64_t times[static TIME_FIELDS]);

#endif
