#include "daemon/serve/server.h"

#include "daemon/serve/client.h"
#include "daemon/serve/listener.h"
#include "daemon/serve/producer.h"
#include "daemon/serve/schedule.h"
#include "daemon/serve/task.h"
#include "protocol/base/clock.h"
#include "protocol/wire/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <utlist.h>

enum {
    SLICE_MS = 10000,
    /* A holder that has lost its daemon looks for the next several times within this. */
    HOLDERS_RETURN_MS = 250,
};

static int on_hello(struct connection *connection, struct frame *frame, struct error *error)
{
    struct server *server = connection->owner;
    struct hello hello;

    if (frame->kind != MESSAGE_HELLO)
        return error_set(error, -EPROTO, "the first message must be HELLO");
    hello_read(&frame->fields, &hello);
    if (frame->fields.failed)
        return 0;
    if (hello.version != PROTOCOL_VERSION)
        return error_set(error, -EPROTO,
                         "pcsampd " PCSAMP_VERSION " speaks protocol version %d, not %" PRIu64
                         "; upgrade the daemon",
                         PROTOCOL_VERSION, hello.version);
    if (hello.role != ROLE_PRODUCER && hello.role != ROLE_CLIENT)
        return error_set(error, -EPROTO, "role %d is neither producer (1) nor client (2)",
                         hello.role);

    struct writer writer = writer_begin(&connection->out, MESSAGE_WELCOME, 3);
    writer_uint(&writer, PROTOCOL_VERSION);
    writer_text(&writer, span_of(PCSAMP_VERSION));
    writer_uint(&writer, PROTOCOL_MINOR);
    writer_end(&writer);
    if (hello.role == ROLE_PRODUCER)
        producer_begin(server, connection, &hello, frame);
    else
        client_begin(server, connection);
    return 0;
}

static void on_stranger_closed(struct connection *connection, const char *fault)
{
    (void)connection, (void)fault;
}

static void on_connection(uv_stream_t *listener, int status)
{
    static const struct connection_role stranger = {on_hello, on_stranger_closed};
    struct server *server = listener->data;

    if (status == 0)
        connection_accept(listener, &server->connections, &stranger, server);
}

static void on_slice_due(uv_timer_t *timer)
{
    registry_cut(&((struct server *)timer->data)->registry);
}

static void on_cubin_read(void *server)
{
    tasks_advance(server);
}

int server_open(struct server *server, uv_loop_t *loop, const struct server_options *options,
                struct error *error)
{
    *server = (struct server){
        .loop = loop,
        .registry = {.policy = options->policy,
                     .history_bytes_most = options->history_bytes_most,
                     .instruct = producer_instruct},
        .leases = {.term = (int64_t)options->lease_ms * MILLISECOND,
                   .first_grant = options->succeeds_another
                                      ? clock_monotonic() + HOLDERS_RETURN_MS * MILLISECOND
                                      : 0,
                   .tell = producer_answer_lease,
                   .is_gone = identity_is_gone},
        .cubins = {.loop = loop,
                   .reader = options->cubin_reader,
                   .bytes_most = options->cubin_bytes_most,
                   .on_read = on_cubin_read,
                   .argument = server},
    };
    schedule_open(server);
    uv_timer_init(loop, &server->slicer);
    server->slicer.data = server;
    uv_timer_start(&server->slicer, on_slice_due, SLICE_MS, SLICE_MS);
    uv_pipe_init(loop, &server->listener, false);
    server->listener.data = server;
    return listener_open(&server->listener, options->socket, on_connection, error);
}

void server_close(struct server *server)
{
    struct connection *connection;

    server->closing = true;
    uv_close((uv_handle_t *)&server->listener, NULL);
    uv_close((uv_handle_t *)&server->slicer, NULL);
    uv_close((uv_handle_t *)&server->scheduler, NULL);
    cubin_store_close(&server->cubins);
    DL_FOREACH (server->connections, connection)
        connection_close(connection);
    tasks_advance(server);
}

void server_release(struct server *server)
{
    leases_release(&server->leases);
    registry_release(&server->registry);
    cubin_store_release(&server->cubins);
}
