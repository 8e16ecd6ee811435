#include "client/remote/supervisor.h"

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/base/memory.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    END_LIMIT_MS = 1000,
    SIGNALLED = 128,
};

static void handle_interrupts(sighandler_t handler)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        signal(signals[i], handler);
}

/* `output` may be -1. */
static pid_t launch(const char *const *command, const struct supervisor_plan *plan, int output)
{
    pid_t pid = fork();
    sigset_t none;

    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (plan->mode == SUPERVISOR_BATCH)
        setsid();
    /* ssh installs no handler for a signal that is ignored when it starts. */
    handle_interrupts(plan->mode == SUPERVISOR_SHIELDED ? SIG_IGN : SIG_DFL);
    signal(SIGALRM, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing >= 0 && dup2(plan->log, STDERR_FILENO) >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(output < 0 ? nothing : output, STDOUT_FILENO) >= 0)
        execvp(command[0], (char *const *)command);
    _exit(SUPERVISOR_NO_SSH);
}

/* Returns its exit status, or -1 at the deadline or when `lifeline` is cut. */
static int await_exit(pid_t pid, int children, int lifeline, int64_t deadline)
{
    struct pollfd waits[] = {{.fd = children, .events = POLLIN},
                             {.fd = lifeline, .events = POLLIN}};
    struct signalfd_siginfo info;
    int status;

    while (waitpid(pid, &status, WNOHANG) != pid) {
        if (poll(waits, COUNT_OF(waits), deadline ? clock_milliseconds_until(deadline) : -1) == 0 ||
            waits[1].revents)
            return -1;
        while (read(children, &info, sizeof(info)) > 0)
            continue;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

static void await_or_kill(pid_t pid, int children)
{
    if (pid > 0 &&
        await_exit(pid, children, -1, clock_monotonic() + END_LIMIT_MS * MILLISECOND) < 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}

/*
 * With a shared ssh connection, the forward lives in the master and must be cancelled there. Doing
 * so under the user's configuration would cancel its forwards too, so only ControlPath is used.
 */
static void cancel_forward(const struct supervisor_plan *plan, int children)
{
    int output = memfd_create("ssh", MFD_CLOEXEC);
    char configuration[16 << 10];
    char path[PATH_MAX];

    await_or_kill(launch(plan->describe, plan, output), children);

    ssize_t size = pread(output, configuration, sizeof(configuration), 0);
    span_copy(file_field((struct span){configuration, size > 0 ? (size_t)size : 0}, "controlpath"),
              path, sizeof(path));

    const char *const cancel[] = {"ssh", "-F/dev/null", "-Ocancel", "-S", path,
                                  "-L",  plan->forward, "master",   NULL};
    if (path[0])
        await_or_kill(launch(cancel, plan, -1), children);
}

/* Kills a ProxyCommand that has outlived ssh. A master has its own session, and is spared. */
static void end_orphans(void)
{
    char text[1024];
    struct span rest = file_read_start(text, sizeof(text), "/proc/self/task/%d/children", getpid());
    uint64_t pid;

    while (span_number(span_split(&rest, " "), 1, INT_MAX, &pid)) {
        if (getsid((pid_t)pid) == getsid(0) && kill((pid_t)pid, SIGKILL) == 0)
            waitpid((pid_t)pid, NULL, 0);
    }
}

static _Noreturn void supervise(const struct supervisor_plan *plan, int lifeline)
{
    sigset_t mask;
    char byte;

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    handle_interrupts(SIG_IGN);
    signal(SIGALRM, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigprocmask(SIG_BLOCK, &mask, NULL);

    int children = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
    pid_t ssh = children < 0 ? -1 : launch(plan->command, plan, -1);
    int status = ssh < 0 ? SUPERVISOR_NO_SSH : await_exit(ssh, children, lifeline, 0);

    if (status >= 0) {
        send(lifeline, &(unsigned char){(unsigned char)status}, 1, MSG_NOSIGNAL);
        while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
            continue;
    } else {
        /* At a prompt, ssh restores the terminal on either signal. A proxy shares its group. */
        if (plan->mode != SUPERVISOR_BATCH || kill(-ssh, SIGTERM) < 0)
            kill(ssh, plan->mode == SUPERVISOR_SHIELDED ? SIGALRM : SIGTERM);
        await_or_kill(ssh, children);
    }
    if (socket_connect(plan->socket) >= 0)
        cancel_forward(plan, children);
    end_orphans();
    unlink(plan->socket);
    rmdir(plan->directory);
    _exit(0);
}

int supervisor_start(struct supervisor *supervisor, const struct supervisor_plan *plan)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    supervisor->pid = fork();
    if (supervisor->pid == 0) {
        close(ends[0]);
        supervise(plan, ends[1]);
    }

    int result = supervisor->pid < 0 ? -errno : 0;
    close(ends[1]);
    supervisor->lifeline = ends[0];
    if (result < 0)
        close(ends[0]);
    return result;
}

void supervisor_stop(struct supervisor *supervisor)
{
    if (supervisor->pid <= 0)
        return;
    /* Other children may hold a copy of the descriptor. */
    shutdown(supervisor->lifeline, SHUT_RDWR);
    close(supervisor->lifeline);
    waitpid(supervisor->pid, NULL, 0);
    supervisor->pid = 0;
}
