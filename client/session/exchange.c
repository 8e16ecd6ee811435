#include "client/session/exchange.h"

#include "protocol/wire/writer.h"

static enum status ask_status(struct session *session, const void *nothing, struct reply *reply,
                              struct error *error)
{
    struct buffer message = {0};
    struct writer writer = writer_begin(&message, MESSAGE_STATUS, 0);

    (void)nothing;
    writer_end(&writer);
    return session_call(session, &message, reply, error);
}

const struct question question_of_status = {ask_status, NULL};

enum status exchange_run(const char *socket, int patience_ms, struct question question,
                         struct reply *reply, struct error *error)
{
    struct session session;
    enum status status = STATUS_FAILED;

    if (session_open(&session, socket, patience_ms, error) == 0)
        status = question.ask(&session, question.argument, reply, error);
    session_close(&session);
    return status;
}
