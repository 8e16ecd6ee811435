#include "inject/link/link.h"

#include "inject/util/log.h"
#include "protocol/base/clock.h"
#include "protocol/protocol.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 4096,
    BACKLOG_FULL = 16 << 20,
    /* Windows and definitions cannot be dropped; with this much unread, the daemon is given up. */
    BACKLOG_HOPELESS = 24 << 20,
};

void link_init(struct link *link)
{
    pthread_mutex_init(&link->changing, NULL);
}

/* A socket's path outlives its daemon, and in /tmp another user could take it over. */
static bool is_trusted(struct link *link, int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    if (link->connections == 0)
        link->daemon = peer.uid;
    return peer.uid == link->daemon || peer.uid == 0 || peer.uid == geteuid();
}

int link_connect(struct link *link, const char *path)
{
    pthread_mutex_lock(&link->changing);
    int fd = socket_connect(path);
    if (fd >= 0 && !is_trusted(link, fd)) {
        close(fd);
        fd = -EPERM;
    }
    if (fd >= 0) {
        own_socket_adopt(&link->socket, fd);
        link->connections++;
        link->sequence = link->sent = 0;
    }
    pthread_mutex_unlock(&link->changing);
    return fd < 0 ? fd : 0;
}

static void disown(struct link *link)
{
    pthread_mutex_lock(&link->changing);
    own_socket_close(&link->socket);
    pthread_mutex_unlock(&link->changing);
}

void link_before_fork(struct link *link)
{
    pthread_mutex_lock(&link->changing);
}

void link_after_fork(struct link *link, bool in_child)
{
    if (in_child)
        own_socket_close(&link->socket);
    pthread_mutex_unlock(&link->changing);
}

void link_close(struct link *link)
{
    disown(link);
    buffer_release(&link->in);
    buffer_release(&link->out);
    link->in_taken = link->daemon_minor = 0;
}

bool link_is_up(const struct link *link)
{
    return link->socket.inode != 0;
}

static bool transient(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static bool send_some(struct link *link)
{
    if (link->out.size == 0)
        return true;

    ssize_t sent =
        send(link->socket.fd, link->out.data, link->out.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) {
        buffer_consume(&link->out, (size_t)sent);
        link->sent += (size_t)sent;
    }
    return (sent >= 0 || transient()) && link->out.size < BACKLOG_HOPELESS;
}

static bool receive_some(struct link *link)
{
    buffer_consume(&link->in, link->in_taken);
    link->in_taken = 0;

    uint8_t *room = buffer_reserve(&link->in, READ_SIZE);
    ssize_t got = room ? recv(link->socket.fd, room, READ_SIZE, MSG_DONTWAIT) : 0;
    if (got > 0)
        link->in.size += (size_t)got;
    return got > 0 || (got < 0 && transient());
}

void link_exchange(struct link *link, int64_t timeout)
{
    struct pollfd wait = {.fd = link_is_up(link) ? link->socket.fd : -1,
                          .events = link->out.size ? POLLIN | POLLOUT : POLLIN};
    struct timespec limit = clock_timespec(timeout);

    if (wait.fd < 0 || own_socket_is_intact(&link->socket))
        ppoll(&wait, 1, &limit, NULL);
    /* Read first: a daemon that has hung up may have said why. */
    if (wait.fd >= 0 &&
        (!own_socket_is_intact(&link->socket) || !receive_some(link) || !send_some(link)))
        disown(link);
    if (link->out.size == 0 && link->out.capacity > LIMIT_FRAME)
        buffer_release(&link->out);
}

bool link_receive(struct link *link, struct frame *frame)
{
    if (link->in_taken == link->in.size)
        return false;

    ssize_t size =
        frame_parse(link->in.data + link->in_taken, link->in.size - link->in_taken, frame);
    if (size < 0) {
        log_line("what answers at the socket is not pcsampd");
        link_close(link);
    }
    link->in_taken += size > 0 ? (size_t)size : 0;
    return size > 0;
}

struct writer link_begin(struct link *link, unsigned kind, size_t fields)
{
    struct writer writer = writer_begin(&link->out, kind, fields + 1);

    writer_uint(&writer, ++link->sequence);
    return writer;
}

bool link_is_full(const struct link *link)
{
    return link->out.size >= BACKLOG_FULL;
}
