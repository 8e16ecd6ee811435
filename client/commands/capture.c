/* start, stop, dump and health: the life of a capture in running daemons. */
#include "client/commands/commands.h"
#include "client/facts/health_sum.h"
#include "client/facts/read.h"
#include "client/input/profile_file.h"
#include "client/remote/gather.h"
#include "client/run/destination.h"
#include "client/run/injected.h"
#include "client/views/lines.h"
#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/profile/pprof.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct start {
    struct request request;
    size_t shown;
};

static void note_missing(const struct selector *selector, const char *place, const json_t *capture)
{
    size_t found = (size_t)json_number(capture, "processes");

    if (selector_is_empty(selector) || json_array_size(json_object_get(capture, "refusals")) > 0 ||
        (found > 0 && found >= selector->pid_count))
        return;
    complain(
        0,
        "%s%s is connected yet, and the capture waits for it. A job connects when it first uses "
        "CUDA, if it was started with the variables of pcsampctl env; pcsampctl status lists "
        "those that have",
        place, found ? "not every such process" : "no such process");
}

static enum status ask_to_start(struct session *session, const void *request, struct reply *reply,
                                struct error *error)
{
    enum status status =
        injected_check(session, &((const struct request *)request)->selector, error);

    return status == STATUS_DONE ? session_start(session, request, reply, error) : status;
}

static void show_start(void *context, const char *host, const json_t *capture)
{
    struct start *start = context;
    struct error place;
    json_t *refusal;
    size_t index;

    error_format(&place, "%s%s", host ? host : "", host ? ": " : "");
    if (start->shown++ == 0)
        lines_print(stdout, "%s", json_text(capture, "name"));
    if (json_text(capture, "notice")[0])
        complain(0, "%s%s", place.text, json_text(capture, "notice"));
    json_array_foreach (json_object_get(capture, "refusals"), index, refusal)
        complain(0, "%s%s %s: %s", place.text, json_text(refusal, "process"),
                 json_is_true(json_object_get(refusal, "collected")) ? "runs with the tier off"
                                                                     : "is left out",
                 json_text(refusal, "reason"));
    if (json_number(capture, "attaching") > 0)
        complain(0, "%sstill attaching to %lld of its processes; pcsampctl status follows them",
                 place.text, json_number(capture, "attaching"));
    note_missing(&start->request.selector, place.text, capture);
}

int command_start(struct options *options)
{
    struct start start = {.request = options->request};
    struct error error;
    char name[CAPTURE_NAME_SIZE];

    if (request_precheck(&options->request, &error) < 0)
        return complain(STATUS_REFUSED, "%s", error.text);
    if (hosts_are_many(&options->hosts) && start.request.name.size == 0) {
        request_make_up_name(name, clock_wall());
        start.request.name = span_of(name);
    }
    return (int)gather_each(options, (struct question){ask_to_start, &start.request}, show_start,
                            &start);
}

/* Asks for the capture that the operand, or else `name`, names. A failure is printed. */
static enum status fetch(const struct options *options, enum message_kind kind, const char *name,
                         struct reply *reply)
{
    struct report_request request = {
        .kind = kind, .capture = options->operand_count ? options->operands[0] : name};
    struct error error;
    enum status status = gather_report(options, request, reply, &error);

    if (!reply->document)
        complain(0, "%s", error.text);
    return status;
}

/*
 * Finds the latest capture's name, and refuses if the hosts differ: on a host that missed the
 * start, the latest is another capture, which must not be stopped.
 */
static enum status agree_on_name(const struct options *options, char name[static CAPTURE_NAME_SIZE])
{
    struct reply reply = {0};
    enum status status = fetch(options, MESSAGE_HEALTH, NULL, &reply);

    span_copy(span_of(json_text(reply.document, "capture")), name, CAPTURE_NAME_SIZE);
    if (health_counted(reply.document, COUNTER_CAPTURES_DIFFER) > 0)
        status =
            (enum status)complain(STATUS_REFUSED, "the hosts' latest captures differ, so none was "
                                                  "stopped; name one that pcsampctl status lists");
    else if (reply.document)
        status = STATUS_DONE;
    reply_release(&reply);
    return status;
}

int command_stop(struct options *options)
{
    char name[CAPTURE_NAME_SIZE] = "";
    struct reply reply = {0};
    enum status status = hosts_are_many(&options->hosts) && options->operand_count == 0
                             ? agree_on_name(options, name)
                             : STATUS_DONE;

    if (status == STATUS_DONE)
        status = fetch(options, MESSAGE_STOP, name, &reply);

    if (reply.document)
        lines_print_health(stderr, reply.document);
    reply_release(&reply);
    return (int)status;
}

int command_dump(struct options *options)
{
    const struct host *host = options->hosts.count == 1 ? options->hosts.items : NULL;
    char *path = output_expand(options->output, host ? host_short_name(host) : NULL);
    struct reply reply = {0};
    struct destination destination;
    struct error error;

    destination_init(&destination, path);
    int status = output_probe(path, &error) < 0 ? complain(STATUS_FAILED, "%s", error.text)
                                                : (int)fetch(options, MESSAGE_DUMP, NULL, &reply);

    if (reply.document && destination_write(&destination, &reply, &error) < 0)
        status = complain(STATUS_FAILED, "%s", error.text);
    else if (reply.document)
        lines_print_health(stderr, reply.document);
    reply_release(&reply);
    destination_release(&destination);
    free(path);
    return status;
}

static enum status read_report(const struct options *options, struct reply *reply)
{
    const char *path = options->operands[0];
    struct profile *profile = NULL;
    struct facts facts = {0};
    struct health health = {0};
    struct error error;

    if (options->hosts.count > 0 || options->query.since || options->query.until)
        return (enum status)complain(STATUS_REFUSED,
                                     "a saved profile has one report; leave out --host, --since "
                                     "and --until, or name a capture");
    if (profile_file_read(path, &reply->profile, &error) == 0)
        profile = pprof_read(&reply->profile, &error);

    bool readable = profile && facts_read(&facts, profile, &error) == 0;
    if (readable) {
        facts_report(&facts, text_basename(path), &health);
        reply->document = health_json(&health);
    }
    health_release(&health);
    facts_release(&facts);
    profile_destroy(profile);
    return readable ? STATUS_DONE
                    : (enum status)complain(STATUS_FAILED, "cannot read %s: %s", path, error.text);
}

static bool can_only_be_file(const char *operand)
{
    struct span name = span_tidy(span_of(operand));
    struct error ignored;
    uint64_t uid;

    if (strchr(operand, '/') &&
        (access(operand, F_OK) == 0 || !span_number(span_split(&name, "/"), 0, UINT32_MAX, &uid)))
        return true;
    return request_check_name(name, &ignored) < 0 &&
           (!strcmp(operand, "-") || access(operand, F_OK) == 0);
}

/* Where a word can name both, a capture comes before a file. */
static enum status find_report(const struct options *options, struct reply *reply)
{
    const char *operand = options->operand_count ? options->operands[0] : "";
    struct report_request request = {.kind = MESSAGE_HEALTH, .capture = operand};
    struct error error;

    if (can_only_be_file(operand))
        return read_report(options, reply);

    enum status status = gather_report(options, request, reply, &error);
    if (reply->document)
        return status;
    if (access(operand, F_OK) == 0)
        status = read_report(options, reply);
    else if (strstr(operand, ".pb") || strstr(operand, ".pprof"))
        complain(0, "cannot read %s: %s", operand, strerror(ENOENT));
    if (!reply->document)
        complain(0, "%s", error.text);
    return status;
}

static int check(const json_t *health)
{
    if (json_array_size(json_object_get(health, "anomalies")) > 0)
        return STATUS_ANOMALIES;
    if (health_counted(health, COUNTER_PROCESSES) > 0)
        return STATUS_DONE;
    return complain(STATUS_ANOMALIES,
                    "the capture has no process, so nothing was checked; start the job with the "
                    "variables of pcsampctl env, and see that the capture selects it");
}

int command_health(struct options *options)
{
    struct reply reply = {0};
    int status = (int)find_report(options, &reply);

    if (reply.document && options->json)
        lines_print_json(stdout, reply.document);
    else if (reply.document)
        lines_print_health(stdout, reply.document);
    if (status == STATUS_DONE && options->check)
        status = check(reply.document);
    reply_release(&reply);
    return status;
}
