#include "client/commands/exchange.h"

#include "protocol/base/arguments.h"

int exchange_run(const struct options *options, exchange_step *step)
{
    struct exchange exchange = {.options = options};
    enum status status = STATUS_FAILED;

    if (session_open(&exchange.session, options->socket, SESSION_PATIENCE_MS, &exchange.error) == 0)
        status = step(&exchange);
    if (status == STATUS_FAILED || status == STATUS_REFUSED)
        complain(0, "%s", exchange.error.text);
    reply_release(&exchange.reply);
    session_close(&exchange.session);
    return (int)status;
}
