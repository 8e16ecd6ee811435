/*
 * Tells whether a signal was sent to this program alone. The probe is an idle child beside the job:
 * a terminal, a scheduler or killpg() signals all three alike. So a signal that the probe also got
 * must not be passed on, or the job would get it twice.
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
/* Whether the probe got it from that sender, who may be going through a list: waits briefly. */
bool signal_probe_saw(const struct signal_probe *probe, int signal, pid_t sender);
void signal_probe_stop(const struct signal_probe *probe);

#endif
