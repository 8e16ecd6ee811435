#include "client/run/job.h"

#include "protocol/base/arguments.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_EXECUTE = 126,
    NOT_FOUND = 127,
    SIGNALLED = 128,
};

int job_prepare(struct job *job, struct error *error)
{
    static const int watched[] = {SIGCHLD, SIGTERM, SIGINT,  SIGHUP,
                                  SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t mask;

    *job = (struct job){0};
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&mask, watched[i]);
    job->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
    if (job->signals < 0)
        return error_set(error, -EIO, "cannot watch for signals: %s", strerror(errno));

    /* A closed pipe on standard error must not lose the profile or the job's exit status. */
    sigaddset(&mask, SIGPIPE);
    sigprocmask(SIG_BLOCK, &mask, &job->mask_before);
    signal(SIGCHLD, SIG_DFL);

    int result = signal_probe_start(&job->signal_probe);
    return result < 0 ? error_set(error, result, "cannot start a process: %s", strerror(-result))
                      : 0;
}

void job_release(struct job *job)
{
    signal_probe_stop(&job->signal_probe);
    close(job->signals);
}

int job_start(struct job *job, char **command, struct error *error)
{
    int report[2];
    int failure = 0;

    if (pipe2(report, O_CLOEXEC) < 0)
        return error_set(error, CANNOT_EXECUTE, "cannot make a pipe: %s", strerror(errno));
    job->pid = fork();
    if (job->pid == 0) {
        sigprocmask(SIG_SETMASK, &job->mask_before, NULL);
        execvp(command[0], command);
        failure = errno;
        _exit(write(report[1], &failure, sizeof(failure)) < 0 ? CANNOT_EXECUTE : NOT_FOUND);
    }
    failure = job->pid < 0 ? errno : 0;
    close(report[1]);
    if (job->pid > 0 && read(report[0], &failure, sizeof(failure)) > 0)
        waitpid(job->pid, NULL, 0);
    close(report[0]);
    if (failure == 0)
        return 0;
    return error_set(error, failure == ENOENT ? NOT_FOUND : CANNOT_EXECUTE, "cannot run %s: %s",
                     command[0], strerror(failure));
}

int job_take_signal(struct job *job, bool *job_has_it)
{
    struct signalfd_siginfo info;

    if (read(job->signals, &info, sizeof(info)) != sizeof(info))
        return 0;
    if (info.ssi_signo == SIGCHLD) {
        job->ended = waitpid(job->pid, &job->wait_status, WNOHANG) == job->pid;
        return 0;
    }
    /* A job that has left our process group may have missed a signal to that group. */
    *job_has_it = signal_probe_saw(&job->signal_probe, (int)info.ssi_signo, (pid_t)info.ssi_pid) &&
                  getpgid(job->pid) == getpgrp();
    return (pid_t)info.ssi_pid == job->pid ? 0 : (int)info.ssi_signo;
}

int job_conclude(const struct job *job)
{
    if (WIFEXITED(job->wait_status))
        return WEXITSTATUS(job->wait_status);

    /* A shell breaks out of a loop only if its command really died of SIGINT. */
    if (WTERMSIG(job->wait_status) == SIGINT) {
        sigset_t interrupt;

        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        raise(SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    }
    if (WTERMSIG(job->wait_status) != SIGPIPE)
        complain(0, "the command was ended by a signal: %s", strsignal(WTERMSIG(job->wait_status)));
    return SIGNALLED + WTERMSIG(job->wait_status);
}
