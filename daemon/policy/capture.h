/* A named request to collect, and the processes that it has selected. For the loop's thread. */
#ifndef PCSAMP_CAPTURE_H
#define PCSAMP_CAPTURE_H

#include "daemon/ingest/process.h"
#include "daemon/policy/policy.h"

enum capture_state {
    CAPTURE_WAITING, /* for its delay to pass */
    CAPTURE_RUNNING,
    CAPTURE_STOPPING, /* it wants nothing more, and waits for the last data */
    CAPTURE_STOPPED,
};

struct member {
    struct member *prev, *next;
    struct member *prev_of_process, *next_of_process;
    const struct capture *capture;
    struct process *process; /* held */
    bool collected;          /* otherwise only its counters say why not */
    struct settings settings;
    uint64_t first_epoch, end_epoch;  /* its slices; the end is excluded */
    uint64_t counters[COUNTER_COUNT]; /* what its slices do not hold */
    enum counter refusal;             /* COUNTER_COUNT, or the one that `reason` explains */
    char *reason;
    char *details[COUNTER_COUNT]; /* the process's, once it has ended */
    bool cubins_missed;
};

struct capture {
    struct capture *prev, *next;
    unsigned holds; /* by clients and requests; a held capture is not forgotten */
    char *name;
    char *token; /* if not empty, it selects only the processes that present it */
    struct selector selector;
    struct terms terms;
    struct tags tags;
    enum capture_state state;
    bool replayed;
    int64_t wall_start;
    int64_t start;    /* monotonic; ahead while it waits */
    int64_t duration; /* once stopped, or if replayed */
    int64_t limit;    /* on its duration, or 0 */
    bool expired;     /* that is what ended it */
    struct member *members;
    size_t member_count;
    uint64_t turned_away; /* processes past the limit on members */

    struct connection *recorder; /* gets a copy of what the token's processes send, if not NULL */
    uint64_t recorded_streams;
};

/* Takes the tags over. */
struct capture *capture_create(const char *name, const struct request *request,
                               const struct terms *terms, const struct tags *tags);
void capture_destroy(struct capture *capture);
int64_t capture_duration(const struct capture *capture);
/* When its delay or its duration is over, or INT64_MAX. */
int64_t capture_next_change(const struct capture *capture);
/* Whether it is waiting or running. */
bool capture_is_open(const struct capture *capture);
bool capture_selects(const struct capture *capture, const struct process *process);

/* Adds a member that collects nothing yet. Returns NULL, and counts it, past the limit. */
struct member *capture_add(struct capture *capture, struct process *process);
void member_refuse(struct member *member, enum counter refusal, const char *reason);
/* From now on the process's data belongs to the capture. */
void member_begin(struct member *member, const struct settings *settings);
/* Returns whether no running capture wants the process any more. */
bool member_unwant(struct member *member);
/* Ends a capture that is stopping. */
void capture_finish(struct capture *capture);
/* Books MESSAGE_TIMES. Pauses that follow a capture are those of detaching, and count as its own.
 */
void members_add_times(struct process *process, const uint64_t times[static TIME_FIELDS]);

#endif
