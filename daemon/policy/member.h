/* One stretch of a process's time in a capture. For the loop's thread. */
#ifndef PCSAMP_DAEMON_POLICY_MEMBER_H
#define PCSAMP_DAEMON_POLICY_MEMBER_H

#include "daemon/ingest/process.h"

#define NOT_ENDED INT64_MAX

struct member {
    struct member *prev, *next;
    struct member *prev_of_process, *next_of_process;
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

#define EACH_PLACE(process, member)                               \
    for (struct member * (member) = (process)->members; (member); \
         (member) = (member)->next_of_process)

/* One that collects nothing yet. Takes the tags over. */
struct member *member_create(struct capture *capture, struct process *process, struct tags tags);
void member_destroy(struct member *member);
bool member_is_open(const struct member *member);
bool member_owns(const struct member *member, const struct slice *slice);
/* Those of its process while it is open. */
char *const *member_details(const struct member *member);
bool member_missed_cubins(const struct member *member);

void member_refuse(struct member *member, enum counter refusal, const char *reason);
/* From now on the process's data belongs to the capture. */
void member_begin(struct member *member, const struct settings *settings);
/* Returns whether this was the last that wanted the process. */
bool member_unwant(struct member *member);
/* Does nothing to one that has ended. */
void member_end(struct member *member);
/* Books MESSAGE_TIMES. Pauses that follow a capture are those of detaching, and count as its own.
 */
void members_add_times(struct process *process, const uint64_t times[static TIME_FIELDS]);

#endif
