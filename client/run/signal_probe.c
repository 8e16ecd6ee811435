#include "client/run/signal_probe.h"

#include "protocol/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WAIT_MS = 100,
    ANSWER_LIMIT_MS = 2000,
};

static _Noreturn void serve(int socket)
{
    struct timespec wait = clock_timespec(WAIT_MS * MILLISECOND);
    int signal;

    /* Another name, so that a pkill of this program does not look like a signal to everyone. */
    prctl(PR_SET_NAME, "pcsamp-witness");
    memset(program_invocation_name, 0, strlen(program_invocation_name));
    while (read(socket, &signal, sizeof(signal)) == sizeof(signal)) {
        siginfo_t info;
        sigset_t wanted;

        sigemptyset(&wanted);
        sigaddset(&wanted, signal);
        pid_t sender = sigtimedwait(&wanted, &info, &wait) == signal ? info.si_pid : -1;
        send(socket, &sender, sizeof(sender), MSG_NOSIGNAL);
    }
    _exit(0);
}

int signal_probe_start(struct signal_probe *probe)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    *probe = (struct signal_probe){fork(), ends[0]};

    int result = probe->pid < 0 ? -errno : 0;
    if (probe->pid <= 0)
        close(ends[0]);
    if (probe->pid == 0)
        serve(ends[1]);
    close(ends[1]);
    return result;
}

bool signal_probe_saw(const struct signal_probe *probe, int signal, pid_t sender)
{
    struct pollfd answer = {.fd = probe->socket, .events = POLLIN};
    pid_t its_sender;

    return send(probe->socket, &signal, sizeof(signal), MSG_NOSIGNAL) == sizeof(signal) &&
           poll(&answer, 1, ANSWER_LIMIT_MS) == 1 &&
           read(probe->socket, &its_sender, sizeof(its_sender)) == sizeof(its_sender) &&
           its_sender == sender;
}

void signal_probe_stop(const struct signal_probe *probe)
{
    close(probe->socket);
    kill(probe->pid, SIGKILL);
    waitpid(probe->pid, NULL, 0);
}
