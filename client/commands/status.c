#include "client/commands/commands.h"
#include "client/remote/gather.h"
#include "client/views/lines.h"
#include "protocol/base/timestamp.h"

#include <stdio.h>

enum {
    FLEET_FORMAT_VERSION = 1
};

static void print_captures(const json_t *captures)
{
    json_t *capture;
    size_t index;
    char duration[24];

    if (json_array_size(captures) == 0)
        puts("\nno captures");
    else
        printf("\n%-20s %-9s %-11s %9s %10s %s\n", "CAPTURE", "STATE", "TIER", "PROCESSES",
               "DURATION", "UID");
    json_array_foreach (captures, index, capture) {
        char owner[24] = "standing";

        if (!json_is_true(json_object_get(capture, "standing")))
            snprintf(owner, sizeof(owner), "%lld", json_number(capture, "uid"));
        lines_print(stdout, "%-20s %-9s %-11s %9lld %10s %s", json_text(capture, "name"),
                    json_text(capture, "state"), json_text(capture, "tier"),
                    json_number(capture, "processes"),
                    text_duration(duration, (uint64_t)json_number(capture, "duration_ns")), owner);
    }
}

static void print_process(const json_t *process)
{
    char longest[24];
    char total[24];

    lines_print(stdout, "%8lld %-16s %-11s %-11s %-8s %s", json_number(process, "pid"),
                json_text(process, "comm"), json_text(process, "state"), json_text(process, "tier"),
                json_text(process, "release"), json_text(process, "host"));
    if (json_text(process, "note")[0])
        lines_print(stdout, "%8s %s", "", json_text(process, "note"));
    if (json_number(process, "pauses") > 0)
        lines_print(stdout, "%8s pauses: %lld, %s in all, longest %s", "",
                    json_number(process, "pauses"),
                    text_duration(total, (uint64_t)json_number(process, "pause_ns")),
                    text_duration(longest, (uint64_t)json_number(process, "longest_pause_ns")));
    if (json_number(process, "lost_executions") > 0 || json_number(process, "lost_samples") > 0)
        lines_print(
            stdout, "%8s dropped while a daemon was slow or away: %lld executions, %lld samples",
            "", json_number(process, "lost_executions"), json_number(process, "lost_samples"));
}

static void print_processes(const json_t *processes)
{
    json_t *process;
    size_t index;

    if (json_array_size(processes) == 0)
        puts("\nno process is connected");
    else
        printf("\n%8s %-16s %-11s %-11s %-8s %s\n", "PID", "COMMAND", "STATE", "TIER", "RELEASE",
               "HOST");
    json_array_foreach (processes, index, process)
        print_process(process);
}

static void print_lease(const json_t *lease)
{
    struct buffer waiting = {0};
    json_t *name;
    size_t index;
    char held[24];

    json_array_foreach (json_object_get(lease, "waiting"), index, name)
        buffer_printf(&waiting, " %s", json_is_string(name) ? json_string_value(name) : "");
    lines_print(stdout, "%-40s %-24s %8s %s%s", json_text(lease, "gpu"), json_text(lease, "holder"),
                text_duration(held, (uint64_t)json_number(lease, "held_ns")),
                waiting.size ? (const char *)waiting.data : " -",
                json_is_true(json_object_get(lease, "yielding")) ? " (changing hands)" : "");
    buffer_release(&waiting);
}

static void print_leases(const json_t *leases)
{
    json_t *lease;
    size_t index;

    if (json_array_size(leases) > 0)
        printf("\n%-40s %-24s %8s  %s\n", "SAMPLER OF", "HELD BY", "FOR", "WAITING");
    json_array_foreach (leases, index, lease)
        print_lease(lease);
}

static void print_service(const json_t *daemon)
{
    const json_t *state = json_object_get(daemon, "state");
    char saved[TIMESTAMP_TEXT_SIZE];
    json_t *problem;
    size_t index;

    if (json_is_true(json_object_get(state, "durable")))
        lines_print(stdout, "state directory: %lld KiB, complete up to %s",
                    json_number(state, "bytes") / 1024,
                    timestamp_format(saved, json_number(state, "saved_ns")));
    if (json_is_false(json_object_get(daemon, "reaches_all")))
        puts("you see only your own captures and processes");
    json_array_foreach (json_object_get(daemon, "problems"), index, problem)
        lines_print(stdout, "problem: %s", json_text(problem, "text"));
}

static void show(void *context, const char *host, const json_t *daemon)
{
    const struct options *options = context;
    const char *place = host                   ? host
                        : options->hosts.count ? options->hosts.items[0].name
                                               : options->socket;

    if (options->json) {
        lines_print_json(stdout, daemon);
        return;
    }
    lines_print(
        stdout, "pcsampd %s at %s, pid %lld; holds %lld KiB of data and %lld KiB of line tables",
        json_text(daemon, "release"), place, json_number(daemon, "pid"),
        json_number(daemon, "history_bytes") / 1024, json_number(daemon, "cubin_bytes") / 1024);
    print_service(daemon);
    print_captures(json_object_get(daemon, "captures"));
    print_processes(json_object_get(daemon, "processes"));
    print_leases(json_object_get(daemon, "leases"));
    if (host)
        putchar('\n');
}

static enum status print_fleet_json(const struct options *options)
{
    size_t count = options->hosts.count;
    struct answer *answers = fanout_ask(options, question_of_status);
    json_t *hosts = json_array();

    for (const struct answer *answer = answers; answer < answers + count; answer++)
        json_array_append_new(
            hosts, json_pack("{s:o, s:o, s:O?}", "host", json_escaped(answer->host->name), "error",
                             json_escaped(answer->error), "status", answer->reply.document));

    json_t *document = json_pack("{s:i, s:o}", "version", FLEET_FORMAT_VERSION, "hosts", hosts);
    lines_print_json(stdout, document);
    json_decref(document);

    enum status status = answers_judge(answers, count);
    answers_destroy(answers, count);
    return status;
}

int command_status(struct options *options)
{
    if (options->json && hosts_are_many(&options->hosts))
        return (int)print_fleet_json(options);
    return (int)gather_each(options, question_of_status, show, options);
}
