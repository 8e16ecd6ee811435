#include "daemon/serve/handshake.h"

#include "daemon/serve/client.h"
#include "daemon/serve/producer_input.h"
#include "protocol/wire/writer.h"

#include <errno.h>
#include <inttypes.h>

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
        return error_set(
            error, -EPROTO,
            "pcsampd " PCSAMP_VERSION " speaks protocol version %d, not %" PRIu64 "; upgrade %s",
            PROTOCOL_VERSION, hello.version,
            hello.version > PROTOCOL_VERSION ? "the daemon" : "the library or the client");
    if (hello.role != ROLE_PRODUCER && hello.role != ROLE_CLIENT)
        return error_set(error, -EPROTO, "role %d is neither producer (1) nor client (2)",
                         hello.role);

    if (hello.role == ROLE_CLIENT && connection->tenant.realm)
        return error_set(error, -EPERM,
                         "this socket is for jobs only; run pcsampctl on the host, with the "
                         "daemon's main socket");
    if (hello.role == ROLE_PRODUCER && hello.minor < PROTOCOL_MINOR_MIN &&
        !registry_is_replaying(&server->registry, hello.token))
        return error_set(error, -EPROTO,
                         "the library in process %u is too old for pcsampd " PCSAMP_VERSION
                         "; start the job again with this release's libpcsamp.so",
                         hello.pid);
    if (hello.role == ROLE_PRODUCER && !quota_admit_producer(&server->quota, connection))
        return 0;
    if (server->ending) {
        connection_close(connection);
        return 0;
    }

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

static void on_closed(struct connection *connection, const char *fault)
{
    struct server *server = connection->owner;

    if (fault && connection->surplus)
        registry_note_refusal(&server->registry, connection->tenant.uid);
}

void handshake_accept(uv_stream_t *listener, int status)
{
    static const struct connection_role role = {on_hello, on_closed, NULL};
    struct server *server = listener->data;

    if (status == 0)
        quota_accept(&server->quota, listener,
                     listener == (uv_stream_t *)&server->producer_listener, &role, server);
}
