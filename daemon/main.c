#include "daemon/options.h"
#include "protocol/base/arguments.h"
#include "protocol/base/locate.h"
#include "protocol/base/memory.h"

#include <fcntl.h>
#include <libgen.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

static const int ending_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    struct options options;
    struct server server;
    uv_signal_t signals[COUNT_OF(ending_signals)];
    uv_poll_t owner;
};

static bool is_private(const struct daemon *daemon)
{
    return daemon->options.owner_fd >= 0;
}

static void end(struct daemon *daemon)
{
    server_close(&daemon->server);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    if (daemon->owner.data)
        uv_close((uv_handle_t *)&daemon->owner, NULL);
}

/* A scheduler signals all of a job's processes at once; its owner still needs a private daemon. */
static void on_signal(uv_signal_t *handle, int signal)
{
    (void)signal;
    if (!is_private(handle->data))
        end(handle->data);
}

static void on_owner_gone(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events;
    end(handle->data);
}

static void watch_signals(struct daemon *daemon, uv_loop_t *loop)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        uv_signal_init(loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, ending_signals[i]);
    }
}

static int announce(struct daemon *daemon, uv_loop_t *loop, struct error *error)
{
    int fd = daemon->options.owner_fd;

    if (!is_private(daemon))
        return complain(0, "listening at %s", daemon->options.socket);
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || write(fd, "", 1) != 1 ||
        uv_poll_init(loop, &daemon->owner, fd) < 0)
        return error_set(error, -EBADF, "--owner-fd %d is no connected socket", fd);
    daemon->owner.data = daemon;
    return uv_poll_start(&daemon->owner, UV_READABLE, on_owner_gone);
}

static int serve(struct daemon *daemon, uv_loop_t *loop)
{
    struct error error;

    watch_signals(daemon, loop);
    bool ready = server_open(&daemon->server, loop, &daemon->options.server, &error) == 0 &&
                 announce(daemon, loop, &error) == 0;
    if (!ready)
        end(daemon);
    uv_run(loop, UV_RUN_DEFAULT);
    server_release(&daemon->server);
    /* Its owner made the directory for it, and may have been killed. */
    if (ready && is_private(daemon))
        rmdir(dirname(daemon->options.socket));
    return ready ? STATUS_DONE : complain(STATUS_FAILED, "%s", error.text);
}

int main(int argc, char **argv)
{
    struct daemon daemon = {0};
    struct error error;
    uv_loop_t loop;

    int status = options_parse(&daemon.options, argc, argv);
    if (status >= 0)
        return status;
    if (sodium_init() < 0 || uv_loop_init(&loop) < 0)
        return complain(STATUS_FAILED, "cannot start libsodium or libuv; check the limit on files");

    char *cubin_reader = locate_part(PART_CUBIN_READER, &error);
    daemon.options.server.cubin_reader = cubin_reader;
    status = cubin_reader ? serve(&daemon, &loop) : complain(STATUS_FAILED, "%s", error.text);
    free(cubin_reader);
    uv_loop_close(&loop);
    return status;
}
