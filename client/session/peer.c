#include "client/session/peer.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "protocol/protocol.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 << 10,
    SEND_LIMIT_MS = 60000,
};

#define SILENT "the daemon does not answer; check that pcsampd is not stopped or overloaded"
#define GONE "the daemon has closed the connection; check that pcsampd is still running"

int peer_connect(struct peer *peer, const char *path, struct error *error)
{
    *peer = (struct peer){.fd = socket_connect(path)};
    if (peer->fd >= 0)
        return 0;
    return error_set(
        error, peer->fd, "cannot reach a daemon at %s: %s; %s", path, strerror(-peer->fd),
        peer->fd == -EACCES ? "ask its owner for access to the socket and its directory"
                            : "start pcsampd, or name its socket with --socket");
}

void peer_close(struct peer *peer)
{
    if (peer->fd >= 0)
        close(peer->fd);
    buffer_release(&peer->in);
    *peer = (struct peer){.fd = -1};
}

static bool await(const struct peer *peer, short event, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = peer->fd, .events = event}, 1, timeout_ms) != 0;
}

int peer_send(struct peer *peer, const void *bytes, size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(peer->fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);

        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN && errno != EINTR)
            return error_set(error, -EPIPE, GONE);
        else if (!await(peer, POLLOUT, SEND_LIMIT_MS))
            return error_set(error, -ETIMEDOUT, SILENT);
    }
    return 0;
}

static int read_more(struct peer *peer, int64_t deadline, struct error *error)
{
    buffer_consume(&peer->in, peer->taken);
    peer->taken = 0;
    if (peer->fd >= 0 && !await(peer, POLLIN, clock_milliseconds_until(deadline)))
        return error_set(error, -ETIMEDOUT, SILENT);

    uint8_t *room = buffer_reserve(&peer->in, READ_SIZE);
    if (!room)
        memory_exhausted();
    ssize_t got = recv(peer->fd, room, READ_SIZE, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        return error_set(error, -EPIPE, GONE);
    peer->in.size += got > 0 ? (size_t)got : 0;
    return 0;
}

int peer_receive(struct peer *peer, int timeout_ms, struct frame *frame, struct error *error)
{
    int64_t deadline = clock_monotonic() + timeout_ms * MILLISECOND;
    ssize_t size = 0;

    while (peer->in.size == peer->taken ||
           (size = frame_parse(peer->in.data + peer->taken, peer->in.size - peer->taken, frame)) ==
               0) {
        int result = read_more(peer, deadline, error);
        if (result < 0)
            return result;
    }
    if (size < 0)
        return error_set(error, -EPROTO,
                         "what answers at the socket is not pcsampd; check --socket");
    peer->taken += (size_t)size;
    if (frame->kind != MESSAGE_REFUSAL)
        return 0;

    struct span why = reader_text(&frame->fields, LIMIT_TEXT);
    return error_set(error, -EPROTO, "the daemon refused: %.*s", (int)why.size, why.data);
}
