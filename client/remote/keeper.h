/*
 * A process that runs ssh and outlives this one, however it ends, just long enough to end ssh and
 * remove its files.
 */
#ifndef PCSAMP_CLIENT_REMOTE_KEEPER_H
#define PCSAMP_CLIENT_REMOTE_KEEPER_H

#include <sys/types.h>

enum keeper_mode {
    KEEPER_ATTENDED, /* ssh may ask questions on the terminal */
    KEEPER_SHIELDED, /* likewise, and it survives the signals that a job gets from there */
    KEEPER_BATCH,    /* it has no terminal */
};

struct keeper_orders {
    enum keeper_mode mode;
    const char *const *command;
    const char *const *describe;    /* the same with -G, which prints the configuration */
    const char *forward;            /* the value of -L */
    const char *directory, *socket; /* removed at the end */
    int log;                        /* for ssh's messages */
};

struct keeper {
    pid_t pid;
    int lifeline; /* a byte arrives if ssh ends: its exit status */
};

enum {
    KEEPER_NO_SSH = 127
};

/* Returns 0 or a negative errno. It holds the caller's descriptors until it has cleaned up. */
int keeper_start(struct keeper *keeper, const struct keeper_orders *orders);
/* Returns once it has cleaned up. */
void keeper_stop(struct keeper *keeper);

#endif
