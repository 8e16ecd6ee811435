/*
 * An idle process beside the job. A terminal, a scheduler or killpg() signals it, the job and this
 * program alike; so a signal that it has also seen must not be passed on, or the job gets two.
 */
#ifndef PCSAMP_WITNESS_H
#define PCSAMP_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    int socket;
};

/* The signals in question must be blocked already. Returns 0 or a negative errno. */
int witness_start(struct witness *witness);
/* Waits a moment, as a sender may be going through a list of processes. */
bool witness_saw(const struct witness *witness, int signal, pid_t sender);
void witness_stop(const struct witness *witness);

#endif
