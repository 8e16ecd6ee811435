#include "client/session/exchange.h"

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
