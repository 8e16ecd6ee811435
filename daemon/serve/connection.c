#include "daemon/serve/connection.h"

#include "daemon/ingest/identity.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "protocol/protocol.h"
#include "protocol/wire/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    READ_SIZE = 64 << 10,
    QUEUED_MAX = 4 << 20,
    WRITE_OVERHEAD = 512,
};

/* The time that one connection gets in a turn of the loop; its last frame may overrun it. */
static const int64_t TURN_MAX = 10 * MILLISECOND;

struct write {
    uv_write_t request;
    struct buffer bytes;
};

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->pipe;
}

static bool is_closing(const struct connection *connection)
{
    return uv_is_closing((const uv_handle_t *)&connection->pipe);
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;

    connection->hooks->closed(connection->quota, connection);
    connection->role->on_closed(connection, connection->fault);
    buffer_release(&connection->in);
    buffer_release(&connection->out);
    free(connection->fault);
    free(connection);
}

void connection_close(struct connection *connection)
{
    connection->hooks->closing(connection->quota, connection);
    if (!is_closing(connection))
        uv_close((uv_handle_t *)&connection->pipe, on_closed);
}

static int descriptor_of(const struct connection *connection)
{
    uv_os_fd_t fd;

    return uv_fileno((const uv_handle_t *)&connection->pipe, &fd) < 0 ? -1 : fd;
}

void connection_wind_up(struct connection *connection)
{
    shutdown(descriptor_of(connection), SHUT_RD);
}

static void release_write(struct connection *connection, struct write *write)
{
    connection->queued -= WRITE_OVERHEAD + write->bytes.size;
    buffer_release(&write->bytes);
    free(write);
}

static void on_written(uv_write_t *request, int status)
{
    struct connection *connection = request->handle->data;

    (void)status;
    release_write(connection, (struct write *)request);
    if (connection->paused && !connection->deferred && !is_closing(connection))
        connection_resume(connection);
    else
        connection->hooks->grown(connection->quota, connection);
}

static void write_out(struct connection *connection)
{
    if (connection->out.size == 0)
        return;

    struct write *write = must_calloc(1, sizeof(*write));
    uv_buf_t bytes = {.base = (char *)connection->out.data, .len = connection->out.size};

    write->bytes = connection->out;
    connection->out = (struct buffer){0};
    connection->queued += WRITE_OVERHEAD + write->bytes.size;
    connection->handed_over += bytes.len;
    if (is_closing(connection) ||
        uv_write(&write->request, stream_of(connection), &bytes, 1, on_written) < 0)
        release_write(connection, write);
}

void connection_send(struct connection *connection)
{
    write_out(connection);
    connection->hooks->grown(connection->quota, connection);
}

size_t connection_backlog(const struct connection *connection)
{
    return uv_stream_get_write_queue_size((const uv_stream_t *)&connection->pipe);
}

size_t connection_footprint(const struct connection *connection)
{
    return sizeof(*connection) + connection->in.capacity + connection->queued +
           (connection->role->footprint ? connection->role->footprint(connection) : 0);
}

bool connection_has_group(const struct connection *connection, gid_t group)
{
    int fd = descriptor_of(connection);
    bool found = connection->peer.gid == group;
    socklen_t size = 0;

    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);

    gid_t *groups = must_calloc(size, 1);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        size = 0;
    for (size_t i = 0; i < size / sizeof(*groups); i++)
        found |= groups[i] == group;
    free(groups);
    return found;
}

void connection_refuse(struct connection *connection, const char *why)
{
    if (is_closing(connection))
        return;

    struct writer writer = writer_begin(&connection->out, MESSAGE_REFUSAL, 1);
    writer_text(&writer, span_of(why));
    writer_end(&writer);
    connection->fault = must_strdup(why);
    connection->hooks->refused(connection->quota, connection->tenant.uid, why);
    write_out(connection);
    connection_close(connection);
}

/* Returns the size of the frame that it handled, 0 if none is complete, or a negative errno. */
static ssize_t handle_frame(struct connection *connection, size_t offset, struct error *error)
{
    struct frame frame;
    ssize_t size = frame_parse(connection->in.data + offset, connection->in.size - offset, &frame);

    if (size == -E2BIG)
        return error_set(error, size,
                         "a frame claims more than %d MiB; is the peer speaking the "
                         "pcsampd protocol?",
                         LIMIT_FRAME >> 20);
    if (size < 0)
        return error_set(error, size, "a frame is not a msgpack array that begins with its kind");
    if (size == 0)
        return 0;

    connection->greeted = true;
    connection->silent_sweeps = 0;

    int result = connection->role->on_frame(connection, &frame, error);
    if (frame.fields.failed)
        return error_set(error, -EBADMSG,
                         "a message of kind %" PRIu64 " has a field that is missing, of the wrong "
                         "type or past its limit; if the peer is of an older release, upgrade it",
                         frame.kind);
    return result < 0 ? result : size;
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
{
    struct connection *connection = handle->data;

    (void)suggested;
    room->base = (char *)buffer_reserve(&connection->in, READ_SIZE);
    room->len = room->base ? READ_SIZE : 0;
}

static void on_read(uv_stream_t *stream, ssize_t got, const uv_buf_t *room)
{
    struct connection *connection = stream->data;

    (void)room;
    if (got < 0) {
        connection_close(connection);
        return;
    }
    connection->in.size += (size_t)got;
    connection_resume(connection);
}

static bool is_congested(const struct connection *connection)
{
    return connection->queued + connection->out.size > QUEUED_MAX;
}

void connection_resume(struct connection *connection)
{
    int64_t began = clock_monotonic();
    struct error error;
    size_t offset = 0;
    ssize_t size = 0;

    if (connection->turn != uv_now(connection->pipe.loop))
        connection->spent = 0;
    connection->turn = uv_now(connection->pipe.loop);
    connection->deferred = false;
    while (!is_closing(connection) && !is_congested(connection) && !connection->deferred &&
           offset < connection->in.size && (size = handle_frame(connection, offset, &error)) > 0) {
        offset += (size_t)size;
        connection->deferred = connection->spent + clock_monotonic() - began > TURN_MAX;
    }
    connection->spent += clock_monotonic() - began;
    if (connection->deferred)
        connection->hooks->deferred(connection->quota);
    if (offset == connection->in.size)
        buffer_release(&connection->in);
    else
        buffer_consume(&connection->in, offset);
    if (size < 0)
        connection_refuse(connection, error.text);
    connection_send(connection);
    if (is_closing(connection) ||
        connection->paused == (connection->deferred || is_congested(connection)))
        return;
    connection->paused = !connection->paused;
    if (connection->paused)
        uv_read_stop(stream_of(connection));
    else if (uv_read_start(stream_of(connection), on_allocate, on_read) < 0)
        connection_close(connection);
}

struct connection *connection_create(uv_loop_t *loop, const struct connection_role *role,
                                     void *owner)
{
    struct connection *connection = must_calloc(1, sizeof(*connection));

    uv_pipe_init(loop, &connection->pipe, false);
    connection->pipe.data = connection;
    connection->role = role;
    connection->owner = owner;
    return connection;
}

bool connection_accept(struct connection *connection, uv_stream_t *listener, bool contained)
{
    socklen_t size = sizeof(connection->peer);

    if (uv_accept(listener, stream_of(connection)) < 0 ||
        getsockopt(descriptor_of(connection), SOL_SOCKET, SO_PEERCRED, &connection->peer, &size) <
            0 ||
        uv_read_start(stream_of(connection), on_allocate, on_read) < 0) {
        connection_close(connection);
        return false;
    }
    connection->tenant = identity_tenant(&connection->peer, contained);
    return true;
}
