/*
 * One stay of a process in a capture, which owns the slices cut during that stay. A process that
 * leaves and comes back gets another. One that the capture selects but cannot collect from has a
 * membership too, which records why. For the loop's thread.
 */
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
    bool collected;          /* if not, `refusal` or `gave_way` says why */
    bool gave_way;           /* a standing capture yielded the process to an explicit one */
    bool wanted;             /* false once it only waits for the last data */
    struct settings settings;
    struct tags tags;                 /* the capture's at the time */
    uint64_t first_epoch, end_epoch;  /* its slices; the end is excluded */
    uint64_t counters[COUNTER_COUNT]; /* those counted outside its slices */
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
/* The counters' details: the process's while it is open, afterwards its own copy. */
char *const *membership_details(const struct membership *membership);
bool membership_missed_cubins(const struct membership *membership);

void membership_refuse(struct membership *membership, enum counter refusal, const char *reason);
/* From now on the process's data belongs to the capture. */
void membership_begin(struct membership *membership, const struct settings *settings);
/* Stops wanting data. Returns true if no capture wants the process any more. */
bool membership_unwant(struct membership *membership);
/* Does nothing to one that has ended. */
void membership_end(struct membership *membership);
/* Counts a MESSAGE_TIMES. Pauses after a capture's end come from detaching, so go to it. */
void memberships_add_times(struct process *process, const uint64_t times[static TIME_FIELDS]);

#endif
