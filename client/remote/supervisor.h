/*
 * A child that runs ssh. When this process ends, in whatever way, it ends ssh and removes its
 * files.
 */
#ifndef PCSAMP_CLIENT_REMOTE_SUPERVISOR_H
#define PCSAMP_CLIENT_REMOTE_SUPERVISOR_H

#include <sys/types.h>

enum supervisor_mode {
    SUPERVISOR_ATTENDED, /* ssh may ask questions on the terminal */
    SUPERVISOR_SHIELDED, /* likewise, and it ignores the terminal's signals to the job */
    SUPERVISOR_BATCH,    /* it has no terminal */
};

struct supervisor_plan {
    enum supervisor_mode mode;
    const char *const *command;
    const char *const *describe;    /* the same with -G, which prints the configuration */
    const char *forward;            /* the value of -L */
    const char *directory, *socket; /* removed at the end */
    int log;                        /* for ssh's messages */
};

struct supervisor {
    pid_t pid;
    int lifeline; /* closing it ends ssh; if ssh exits first, its status arrives */
};

enum {
    SUPERVISOR_NO_SSH = 127
};

/* Returns 0 or a negative errno. It holds the caller's descriptors until it has cleaned up. */
int supervisor_start(struct supervisor *supervisor, const struct supervisor_plan *plan);
/* Returns once it has cleaned up. */
void supervisor_stop(struct supervisor *supervisor);

#endif
