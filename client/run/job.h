/* The command that `run` profiles: started as it would be without us, and given our signals. */
#ifndef PCSAMP_CLIENT_RUN_JOB_H
#define PCSAMP_CLIENT_RUN_JOB_H

#include "client/run/signal_probe.h"
#include "protocol/base/error.h"

#include <signal.h>
#include <stdbool.h>

struct job {
    pid_t pid;
    int signals; /* readable when job_take_signal() has something to do */
    sigset_t mask_before;
    struct signal_probe signal_probe;
    bool ended;
    int wait_status;
};

/* From here on, signals that would end this program wait for job_take_signal(). Release it after a
 * success. */
int job_prepare(struct job *job, struct error *error);
/* Returns 0, or a shell's status for a command that cannot be run, with the error set. */
int job_start(struct job *job, char **command, struct error *error);
/* Notices the job's end. Returns any other signal, or 0, and whether the job has had it too. */
int job_take_signal(struct job *job, bool *job_has_it);
void job_release(struct job *job);
/* The job's status as a shell gives and reports it. If Ctrl-C ended the job, it ends this program
 * too. */
int job_conclude(const struct job *job);

#endif
