#include "client/commands/commands.h"
#include "client/commands/exchange.h"
#include "client/views/lines.h"
#include "protocol/wire/writer.h"

static long long number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_captures(const json_t *captures)
{
    json_t *capture;
    size_t index;
    char duration[24];

    if (json_array_size(captures) == 0)
        puts("\nno captures");
    else
        printf("\n%-20s %-9s %-11s %9s %10s\n", "CAPTURE", "STATE", "TIER", "PROCESSES",
               "DURATION");
    json_array_foreach (captures, index, capture)
        lines_print(stdout, "%-20s %-9s %-11s %9lld %10s", json_text(capture, "name"),
                    json_text(capture, "state"), json_text(capture, "tier"),
                    number(capture, "processes"),
                    text_duration(duration, (uint64_t)number(capture, "duration_ns")));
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
        lines_print(stdout, "%8lld %-16s %-11s %-11s %-8s %s", number(process, "pid"),
                    json_text(process, "comm"), json_text(process, "state"),
                    json_text(process, "tier"), json_text(process, "release"),
                    json_text(process, "host"));
}

static enum status show_status(struct exchange *exchange)
{
    struct buffer message = {0};
    struct writer writer = writer_begin(&message, MESSAGE_STATUS, 0);

    writer_end(&writer);
    enum status status =
        session_call(&exchange->session, &message, &exchange->reply, &exchange->error);
    const json_t *daemon = exchange->reply.document;
    if (status != STATUS_DONE)
        return status;
    if (exchange->options->json) {
        lines_print_json(stdout, daemon);
        return STATUS_DONE;
    }
    lines_print(stdout,
                "pcsampd %s at %s, pid %lld; holds %lld KiB of data and %lld KiB of line tables",
                json_text(daemon, "release"), exchange->options->socket, number(daemon, "pid"),
                number(daemon, "history_bytes") / 1024, number(daemon, "cubin_bytes") / 1024);
    print_captures(json_object_get(daemon, "captures"));
    print_processes(json_object_get(daemon, "processes"));
    return STATUS_DONE;
}

int command_status(struct options *options)
{
    return exchange_run(options, show_status);
}
