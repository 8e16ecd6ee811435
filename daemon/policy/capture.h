/* A named request to collect, and the processes that it has selected. For the loop's thread. */
#ifndef PCSAMP_CAPTURE_H
#define PCSAMP_CAPTURE_H

#include "daemon/ingest/process.h"
#include "daemon/policy/policy.h"

enum capture_state {
    CAPTURE_RUNNING,
    CAPTURE_STOPPING, /* it wants nothing more, and waits for the last data */
    CAPTURE_STOPPED,
};

struct member {
    struct member *prev, *next;
    struct process *process; /* held */
    bool collected;          /* otherwise only its counters say why not */
    struct settings settings;
    uint64_t first_epoch, end_epoch;  /* its slices; the end is excluded */
    uint64_t counters[COUNTER_COUNT]; /* what its slices do not hold */
    enum counter refusal;             /* COUNTER_COUNT, or the one that `reason` explains */
    char *reason;
};

struct capture {
    struct capture *prev, *next;
    unsigned holds; /* by clients and requests; a held capture is not forgotten */
    char *name;
    char *token; /* empty if it selects every process */
    struct terms terms;
    struct tags tags;
    enum capture_state state;
    bool replayed;
    int64_t wall_start;
    int64_t start;    /* monotonic */
    int64_t duration; /* once stopped, or if replayed */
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

/* Adds a member that collects nothing yet. Returns NULL, and counts it, past the limit. */
struct member *capture_add(struct capture *capture, struct process *process);
void member_refuse(struct member *member, enum counter refusal, const char *reason);
/* From now on the process's data belongs to the capture. */
void member_begin(struct member *member, const struct settings *settings);
/* Returns whether no running capture wants the process any more. */
bool member_unwant(struct member *member);
/* Ends a capture that is stopping. */
void capture_finish(struct capture *capture);

#endif
