/* start, stop, dump and health: the life of a capture in a running daemon. */
#include "client/commands/commands.h"
#include "client/commands/exchange.h"
#include "client/views/lines.h"
#include "protocol/base/arguments.h"

#include <stdlib.h>
#include <unistd.h>

static void note_missing(const struct selector *selector, const json_t *capture)
{
    size_t found = (size_t)json_number(capture, "processes");

    if (selector_is_empty(selector) || json_array_size(json_object_get(capture, "refusals")) > 0 ||
        (found > 0 && found >= selector->pid_count))
        return;
    complain(0,
             "%s is connected yet, and the capture waits for it. A job connects when it first uses "
             "CUDA, if it was started with the variables of pcsampctl env; pcsampctl status lists "
             "those that have",
             found ? "not every such process" : "no such process");
}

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
    if (json_number(capture, "attaching") > 0)
        complain(0, "still attaching to %lld of its processes; pcsampctl status follows them",
                 json_number(capture, "attaching"));
    note_missing(&exchange->options->request.selector, capture);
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

    return session_ask(&exchange->session, kind, options->query, name, &exchange->reply,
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
