/*
 * The command that `run` profiles. It must get signals and exit as it would without us.
 *
 * Signals. This program blocks those that would end it and reads them from a signalfd. On SIGTERM,
 * SIGINT or SIGHUP, `run` first has the daemon flush the job's data. It then passes the signal on,
 * unless that went to the whole group and the job has it already (signal_probe.h). A job that stays
 * may soon be killed together with this program, so an interim profile is written.
 *
 * Restarts. If a shared daemon goes away, the job runs on; `run` keeps reconnecting, and asks the
 * new daemon to resume the capture (own_capture.h). Once the job has started, whatever happens to
 * the profile, the exit status is the job's. The loop that does all this is in commands/run.c.
 */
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

/* Blocks signals, for job_take_signal() to read. After a success, release the job. */
int job_prepare(struct job *job, struct error *error);
/* Returns 0, or a shell's status for a command that cannot be run, with the error set. */
int job_start(struct job *job, char **command, struct error *error);
/* Sets `ended` at the job's end. Returns any other signal, or 0, and whether the job got it too. */
int job_take_signal(struct job *job, bool *job_has_it);
void job_release(struct job *job);
/* The job's exit status as a shell gives it. If SIGINT ended it, this program dies too. */
int job_conclude(const struct job *job);

#endif
