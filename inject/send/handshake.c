#include "inject/send/handshake.h"

#include "inject/util/log.h"
#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/wire/birth.h"
#include "protocol/wire/hello.h"

#include <limits.h>
#include <unistd.h>

static int say_hello(struct link *link, const struct environment *environment, bool attaches_late)
{
    char host[HOST_NAME_MAX + 1] = "";
    char text[64];
    /* The process's name, where prctl() would give this thread's. */
    struct span comm = file_read_start(text, sizeof(text), "/proc/self/comm");

    gethostname(host, sizeof(host) - 1);
    return hello_write(&link->out, &(struct hello){
                                       .role = ROLE_PRODUCER,
                                       .release = span_of(PCSAMP_VERSION),
                                       .pid = (uint32_t)getpid(),
                                       .comm = comm.size > 1 ? (struct span){text, comm.size - 1}
                                                             : span_of("unknown"),
                                       .host = span_of(host),
                                       .tier = span_of(environment->tier),
                                       .tags = span_of(environment->tags),
                                       .token = span_of(environment->token),
                                       .attaches_late = attaches_late,
                                       .wall = clock_wall(),
                                       .monotonic = clock_monotonic(),
                                       .minor = PROTOCOL_MINOR,
                                       .rank = span_of(environment->rank),
                                       .job = span_of(environment->job),
                                       .birth = birth_read("self").hash,
                                       .pid_namespace = birth_pid_namespace(),
                                   });
}

int handshake_begin(struct link *link, const struct environment *environment, bool attaches_late)
{
    int result = link_connect(link, environment->socket);

    if (result == 0)
        result = say_hello(link, environment, attaches_late);
    if (result < 0)
        link_close(link);
    return result;
}

bool handshake_end(struct link *link, uint64_t daemon_minor)
{
    link->daemon_minor = daemon_minor;
    if (daemon_minor >= PROTOCOL_MINOR_MIN)
        return true;
    log_line("the daemon is too old for libpcsamp.so " PCSAMP_VERSION
             "; the job runs without collection until pcsampd is upgraded");
    link_close(link);
    return false;
}
