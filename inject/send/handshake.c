#include "inject/send/handshake.h"

#include "inject/log.h"
#include "protocol/base/clock.h"
#include "protocol/wire/hello.h"
#include "protocol/wire/socket.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int64_t ANSWER_LIMIT = 2 * SECOND;

/* The process's name, where prctl() would give this thread's. */
static struct span read_comm(char *text, size_t capacity)
{
    int fd = open("/proc/self/comm", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity);

    if (fd >= 0)
        close(fd);
    return size > 1 ? (struct span){text, (size_t)size - 1} : span_of("unknown");
}

static int say_hello(struct link *link)
{
    char host[HOST_NAME_MAX + 1] = "";
    char comm[64];

    gethostname(host, sizeof(host) - 1);
    return hello_write(&link->out, &(struct hello){
                                       .role = ROLE_PRODUCER,
                                       .release = span_of(PCSAMP_VERSION),
                                       .pid = (uint32_t)getpid(),
                                       .comm = read_comm(comm, sizeof(comm)),
                                       .host = span_of(host),
                                       .tier = span_of(getenv(ENV_TIER)),
                                       .tags = span_of(getenv(ENV_TAGS)),
                                       .token = span_of(getenv(ENV_CAPTURE)),
                                       .wall = clock_wall(),
                                       .monotonic = clock_monotonic(),
                                   });
}

static enum handshake await_answer(struct link *link, struct settings *settings)
{
    int64_t deadline = clock_monotonic() + ANSWER_LIMIT;
    struct frame frame;

    while (link_is_up(link) && clock_monotonic() < deadline) {
        link_exchange(link, clock_milliseconds_until(deadline));
        while (link_receive(link, &frame)) {
            if (frame.kind == MESSAGE_COLLECT)
                return settings_read(&frame.fields, settings) ? HANDSHAKE_COLLECT
                                                              : HANDSHAKE_DORMANT;
            if (frame.kind == MESSAGE_REFUSAL) {
                struct span why = reader_text(&frame.fields, LIMIT_TEXT);
                log_line("the daemon has refused this process: %.*s", (int)why.size, why.data);
                return HANDSHAKE_FAILED;
            }
        }
    }
    log_line("the daemon did not answer; the job runs without collection");
    return HANDSHAKE_FAILED;
}

enum handshake handshake(struct link *link, struct settings *settings)
{
    char path[PATH_MAX];

    socket_path_from_environment(path, sizeof(path));
    int result = link_connect(link, path);
    if (result == 0)
        result = say_hello(link);
    if (result < 0)
        log_line("no daemon at %s: %s; the job runs without collection", path, strerror(-result));

    enum handshake outcome = result < 0 ? HANDSHAKE_FAILED : await_answer(link, settings);
    if (outcome == HANDSHAKE_FAILED)
        link_close(link);
    return outcome;
}
