/* start, stop, dump and health: the life of a capture in a running daemon. */
#include "client/commands/commands.h"
#include "client/commands/exchange.h"
#include "client/views/lines.h"
#include "protocol/base/arguments.h"

#include <stdlib.h>
#include <unistd.h>

static enum status start(struct exchange *exchange)
{
    enum status status = session_start(&exchange->session, &exchange->options->request,
                                       &exchange->reply, &exchange->error);
    const json_t *capture = exchange->reply.document;
    json_t *refusal;
    size_t index;

    if (status != STATUS_DONE)
        return status;
    lines_print(stdout, "%s", json_text(capture, "name"));
    json_array_foreach (json_object_get(capture, "refusals"), index, refusal)
        complain(0, "%s %s: %s", json_text(refusal, "process"),
                 json_is_true(json_object_get(refusal, "collected")) ? "runs with the tier off"
                                                                     : "is left out",
                 json_text(refusal, "reason"));
    return STATUS_DONE;
}

int command_start(struct options *options)
{
    struct error error;

    if (request_precheck(&options->request, &error) < 0)
        return complain(STATUS_REFUSED, "%s", error.text);
    return exchange_run(options, start);
}

static enum status ask(struct exchange *exchange, enum message_kind kind)
{
    const struct options *options = exchange->options;
    struct span name = span_tidy(span_of(options->operand_count ? options->operands[0] : NULL));

    return session_ask(&exchange->session, kind, name, options->pc_label_cap, &exchange->reply,
                       &exchange->error);
}

static enum status stop(struct exchange *exchange)
{
    enum status status = ask(exchange, MESSAGE_STOP);

    if (status == STATUS_DONE)
        lines_print_health(stderr, exchange->reply.document);
    return status;
}

int command_stop(struct options *options)
{
    return exchange_run(options, stop);
}

static enum status dump(struct exchange *exchange)
{
    const struct buffer *profile = &exchange->reply.profile;
    char *path = output_expand(exchange->options->output, getpid());
    enum status status =
        output_probe(path, &exchange->error) < 0 ? STATUS_FAILED : ask(exchange, MESSAGE_DUMP);

    if (status == STATUS_DONE &&
        output_write(path, profile->data, profile->size, &exchange->error) < 0)
        status = STATUS_FAILED;
    if (status == STATUS_DONE)
        lines_print_health(stderr, exchange->reply.document);
    free(path);
    return status;
}

int command_dump(struct options *options)
{
    return exchange_run(options, dump);
}

static enum status health(struct exchange *exchange)
{
    enum status status = ask(exchange, MESSAGE_HEALTH);
    const json_t *document = exchange->reply.document;

    if (status != STATUS_DONE)
        return status;
    if (exchange->options->json)
        lines_print_json(stdout, document);
    else
        lines_print_health(stdout, document);
    bool anomalous = json_array_size(json_object_get(document, "anomalies")) > 0;
    return exchange->options->check && anomalous ? STATUS_ANOMALIES : STATUS_DONE;
}

int command_health(struct options *options)
{
    return exchange_run(options, health);
}
