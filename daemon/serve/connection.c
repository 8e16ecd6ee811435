#include "daemon/serve/connection.h"

#include "protocol/base/memory.h"
#include "protocol/protocol.h"
#include "protocol/wire/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    READ_SIZE = 64 << 10
};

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

    DL_DELETE(*connection->list, connection);
    connection->role->on_closed(connection, connection->fault);
    buffer_release(&connection->in);
    buffer_release(&connection->out);
    free(connection->fault);
    free(connection);
}

void connection_close(struct connection *connection)
{
    if (!is_closing(connection))
        uv_close((uv_handle_t *)&connection->pipe, on_closed);
}

static void on_written(uv_write_t *request, int status)
{
    struct write *write = (struct write *)request;

    (void)status;
    buffer_release(&write->bytes);
    free(write);
}

void connection_send(struct connection *connection)
{
    if (connection->out.size == 0)
        return;

    struct write *write = must_calloc(1, sizeof(*write));
    uv_buf_t bytes = {.base = (char *)connection->out.data, .len = connection->out.size};

    write->bytes = connection->out;
    connection->out = (struct buffer){0};
    if (is_closing(connection) ||
        uv_write(&write->request, stream_of(connection), &bytes, 1, on_written) < 0)
        on_written(&write->request, 0);
}

size_t connection_backlog(const struct connection *connection)
{
    return uv_stream_get_write_queue_size((const uv_stream_t *)&connection->pipe);
}

static void refuse(struct connection *connection, const char *why)
{
    struct writer writer = writer_begin(&connection->out, MESSAGE_REFUSAL, 1);

    writer_text(&writer, span_of(why));
    writer_end(&writer);
    connection->fault = must_strdup(why);
    connection_send(connection);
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

    int result = connection->role->on_frame(connection, &frame, error);
    if (frame.fields.failed)
        return error_set(error, -EBADMSG,
                         "a message of kind %" PRIu64 " has a field that is missing, of the wrong "
                         "type or past its limit",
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
    struct error error;
    size_t offset = 0;
    ssize_t size = 0;

    (void)room;
    if (got < 0) {
        connection_close(connection);
        return;
    }
    connection->in.size += (size_t)got;
    while (!is_closing(connection) && (size = handle_frame(connection, offset, &error)) > 0)
        offset += (size_t)size;
    buffer_consume(&connection->in, offset);
    if (size < 0)
        refuse(connection, error.text);
    connection_send(connection);
}

void connection_accept(uv_stream_t *listener, struct connection **list,
                       const struct connection_role *role, void *owner)
{
    struct connection *connection = must_calloc(1, sizeof(*connection));
    socklen_t size = sizeof(connection->peer);
    uv_os_fd_t fd;

    uv_pipe_init(listener->loop, &connection->pipe, false);
    connection->pipe.data = connection;
    connection->list = list;
    connection->role = role;
    connection->owner = owner;
    DL_APPEND(*list, connection);
    if (uv_accept(listener, stream_of(connection)) < 0 ||
        uv_fileno((uv_handle_t *)&connection->pipe, &fd) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &connection->peer, &size) < 0 ||
        uv_read_start(stream_of(connection), on_allocate, on_read) < 0)
        connection_close(connection);
}
