/*
 * An idle process beside the job. A terminal, a scheduler or killpg() signals it, the job and this
 * program alike; so a signal that it has also seen must not be passed on, or the job gets two.
 */
#ifndef PCSAMP_CLIENT_RUN_SIGNAL_PROBE_H
#define PCSAMP_CLIENT_RUN_SIGNAL_PROBE_H

#include <stdbool.h>
#include <sys/types.h>

struct signal_probe {
    pid_t pid;
    int socket;
};

/* The signals in question must be blocked already. Returns 0 or a negative errno. */
int signal_probe_start(struct signal_probe *probe);
/* Waits a moment, as a sender may be going through a list of processes. */
bool signal_probe_saw(const struct signal_probe *probe, int signal, pid_t sender);
void signal_probe_stop(const struct signal_probe *probe);

#endif
