#include "client/exporter/cursor.h"

#include "client/session/exchange.h"
#include "protocol/base/clock.h"

#include <errno.h>
#include <string.h>

#define STEP_MIN SECOND

enum {
    STATUS_PATIENCE_MS = 5000
};

/* The connection may have outlived its daemon, so a failure on an old one is tried once more. */
static int ask(struct cursor *cursor, enum message_kind kind, struct query query,
               struct reply *reply, struct error *error)
{
    query.pins = true;
    cursor->offset = clock_wall() - clock_monotonic();
    for (bool last = false; !last;) {
        last = !cursor->connected;
        cursor->connected = true;
        if ((!last ||
             session_open(&cursor->session, cursor->socket, SESSION_PATIENCE_MS, error) == 0) &&
            session_ask(&cursor->session, kind, query, span_of(cursor->capture), reply, error) ==
                STATUS_DONE)
            return 0;
        cursor_close(cursor);
    }
    return -EIO;
}

int cursor_begin(struct cursor *cursor, struct error *error)
{
    struct reply reply = {0};
    int result = ask(cursor, MESSAGE_SYNC, (struct query){0}, &reply, error);

    cursor->since = json_amount(reply.document, "cut_ns");
    reply_release(&reply);
    return result;
}

int cursor_read(struct cursor *cursor, struct query query, struct reply *reply, int64_t *until,
                struct error *error)
{
    /* If the wall clock was set back, slices after the cut have times before it. */
    bool stepped = cursor->since >= clock_wall() ||
                   clock_wall() - clock_monotonic() < cursor->offset - STEP_MIN;

    query.since = cursor->since;

    int result =
        stepped ? cursor_begin(cursor, error) : ask(cursor, MESSAGE_DUMP, query, reply, error);
    const json_t *span = json_object_get(reply->document, "span");
    if (result < 0)
        return result;
    *until = stepped ? cursor->since : json_amount(span, "until_ns");
    if (!stepped && json_amount(span, "first_ns") >= cursor->since)
        return 0;
    cursor->since = *until;
    return error_set(
        error, -ESTALE,
        "this interval is left out, since a restart of the daemon or a step of the clock has "
        "blurred its beginning; scrape again, or use pcsampctl dump --since");
}

void cursor_close(struct cursor *cursor)
{
    if (cursor->connected)
        session_close(&cursor->session);
    cursor->connected = false;
}

json_t *cursor_ask_status(const char *socket, struct error *error)
{
    struct reply reply = {0};
    enum status status =
        exchange_run(socket, STATUS_PATIENCE_MS, question_of_status, &reply, error);
    json_t *document = status == STATUS_DONE ? json_incref(reply.document) : NULL;

    if (status == STATUS_DONE && !document)
        error_format(error, "the daemon's answer is empty");
    reply_release(&reply);
    return document;
}

bool cursor_can_follow(const json_t *capture)
{
    return json_is_true(json_object_get(capture, "standing")) &&
           !strcmp(json_text(capture, "state"), "running");
}
