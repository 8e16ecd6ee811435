#include "client/options/options.h"

#include "client/session/session.h"
#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/base/duration.h"
#include "protocol/base/memory.h"
#include "protocol/base/timestamp.h"
#include "protocol/protocol.h"
#include "protocol/settings/capture_options.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPTION_SOCKET = 256,
    OPTION_HOST,
    OPTION_HOSTS,
    OPTION_TIMEOUT,
    OPTION_PARALLEL,
    OPTION_ACKNOWLEDGE,
    OPTION_NO_TRACE,
    OPTION_FULL_TRACE,
    OPTION_PERIOD,
    OPTION_BURST_MS,
    OPTION_BURST_PERCENT,
    OPTION_TAG,
    OPTION_DUTY,
    OPTION_OVERHEAD,
    OPTION_DELAY,
    OPTION_DURATION,
    OPTION_PID,
    OPTION_COMM,
    OPTION_UID,
    OPTION_CGROUP,
    OPTION_NAME,
    OPTION_CAP,
    OPTION_RECORD,
    OPTION_TIMELINE,
    OPTION_STEP_RANGE,
    OPTION_JSON,
    OPTION_CHECK,
    OPTION_LAYOUT,
    OPTION_WITH_SOURCE,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_CAPTURE,
    OPTION_KERNEL,
    OPTION_LABEL,
    OPTION_SOURCE_PATH,
    OPTION_SASS,
    OPTION_BY,
    OPTION_ALL_FRAMES,
    OPTION_LIMIT,
    OPTION_FULL_NAMES,
    OPTION_VALUE,
};

enum {
    ROWS_DEFAULT = 20,
    PARALLEL_DEFAULT = 64,
    PARALLEL_MAX = 1000,
    FLEET_PATIENCE_MS = 60000,
    TIMEOUT_MS_MAX = 86400000,
};

static const struct {
    unsigned group; /* 0: every command */
    int id;
    const char *flag;
    const char *value;
    const char *help;
} table[] = {
    {TAKES_CAPTURE, 't', TIER_FLAG, "TIER", "off (the default), continuous or serialized"},
    {TAKES_CAPTURE, OPTION_ACKNOWLEDGE, TIER_ACKNOWLEDGE_FLAG, NULL,
     "accept what the serialized tier does to the job"},
    {TAKES_CAPTURE, OPTION_NO_TRACE, "--no-trace", NULL,
     "continuous only: unskewed lines, no durations"},
    {TAKES_CAPTURE, OPTION_FULL_TRACE, "--full-trace", NULL,
     "continuous: count every run, and accept skewed lines"},
    {TAKES_CAPTURE, OPTION_PERIOD, "--period-log2", "N",
     "sample every 2^N cycles (18; serialized: 14)"},
    {TAKES_CAPTURE, OPTION_BURST_MS, "--burst-ms", "N", "serialized: a burst's length (50)"},
    {TAKES_CAPTURE, OPTION_BURST_PERCENT, "--burst-percent", "N",
     "serialized: the most time spent in bursts (5)"},
    {TAKES_CAPTURE, OPTION_TAG, "--tag", "KEY=VALUE",
     "add a label to every sample; may be repeated"},
    {TAKES_CAPTURE, OPTION_DUTY, "--duty", "ON/CYCLE", "collect periodically, as in 2s/60s"},
    {TAKES_CAPTURE, OPTION_OVERHEAD, "--max-overhead", "PERCENT",
     "limit what collecting costs the job to this share"},
    {TAKES_CAPTURE, OPTION_STEP_RANGE, "--step-range", "PATTERN",
     "the NVTX range with which each step begins"},
    {TAKES_DELAY, OPTION_DELAY, "--delay", "TIME", "begin this long after the command starts"},
    {TAKES_CAPTURE, OPTION_DURATION, "--duration", "TIME",
     "end by itself after this long, as in 30s"},
    {TAKES_SELECTOR, OPTION_PID, "--pid", "N[,N]...", "only these processes"},
    {TAKES_SELECTOR, OPTION_COMM, "--comm", "GLOB", "only processes with such a command name"},
    {TAKES_SELECTOR, OPTION_UID, "--uid", "USER", "only this user's processes"},
    {TAKES_SELECTOR, OPTION_CGROUP, "--cgroup", "GLOB", "only processes in or below such a cgroup"},
    {TAKES_NAME, OPTION_NAME, "--name", "NAME", "name the capture"},
    {TAKES_OUTPUT, 'o', "--output", "FILE", "the profile (gpu.pb.gz); %h host, %p pid, %r rank"},
    {TAKES_CAP, OPTION_CAP, "--max-pc-labels", "N", "the most distinct gpu_pc values (20000)"},
    {TAKES_LAYOUT, OPTION_LAYOUT, "--layout", "LAYOUT", "stacks (the default), source or fleet"},
    {TAKES_OUTPUT, OPTION_WITH_SOURCE, "--with-source", NULL,
     "put the sampled source files into the profile"},
    {TAKES_SPAN, OPTION_SINCE, "--since", "WHEN", "only from then on, as in 9h (ago) or 14:30"},
    {TAKES_SPAN, OPTION_UNTIL, "--until", "WHEN", "only up to then"},
    {TAKES_RECORD, OPTION_RECORD, "--record", "FILE", "also record the job's stream, for replay"},
    {TAKES_TIMELINE, OPTION_TIMELINE, "--timeline", "FILE",
     "also write a timeline, as JSON or with .gz"},
    {TAKES_TIMELINE_OUTPUT, 'o', "--output", "FILE",
     "the timeline (timeline.json.gz); %r for one for each rank"},
    {TAKES_JSON, OPTION_JSON, "--json", NULL, "print JSON"},
    {TAKES_CHECK, OPTION_CHECK, "--check", NULL, "exit with status 3 if there are anomalies"},
    {TAKES_TOP, OPTION_BY, "--by", "WHAT",
     "kernel (the default), line, stall, module, op, idle, step, host, rank or node"},
    {TAKES_TOP, OPTION_ALL_FRAMES, "--all-frames", NULL, "by host: list libraries' frames too"},
    {TAKES_DIFF, OPTION_BY, "--by", "WHAT", "only by kernel, line, stall, module, op or idle"},
    {TAKES_TABLE, OPTION_LIMIT, "--limit", "N", "the most rows in a table (20); 0 for all"},
    {TAKES_TABLE, OPTION_FULL_NAMES, "--full-names", NULL, "shorten no name and no path"},
    {TAKES_VALUE, OPTION_VALUE, "--value", "TYPE",
     "time (the default), samples, not-issued, executions, bytes, copies, idle, syncs or "
     "idle-after-sync"},
    {TAKES_INPUT, OPTION_CAPTURE, "--capture", "NAME",
     "with no FILE: this capture, not the latest"},
    {TAKES_VIEW, OPTION_KERNEL, "--kernel", "PATTERN",
     "only kernels with this in their name; may be repeated"},
    {TAKES_VIEW, OPTION_LABEL, "--label", "KEY=VALUE",
     "only samples with this label; may be repeated"},
    {TAKES_SOURCES, OPTION_SOURCE_PATH, "--source-path", "DIR",
     "look for sources below DIR, or take that file; may be repeated"},
    {TAKES_SOURCES, OPTION_SASS, "--sass", NULL,
     "also show machine instructions, and which cause the stalls"},
    {TAKES_VIEW, 'o', "--output", "FILE", "write there, not to standard output"},
    {TAKES_HOST, OPTION_HOST, "--host", "[USER@]HOST",
     "the daemon there, through ssh; may end in :PORT and :/SOCKET"},
    {TAKES_HOSTS, OPTION_HOSTS, "--hosts", "FILE", "all hosts in this list; or repeat --host"},
    {TAKES_HOSTS, OPTION_PARALLEL, "--parallel", "N", "the most hosts asked at once (64)"},
    {TAKES_HOST, OPTION_TIMEOUT, "--timeout", "TIME",
     "give a host, or doctor's command, up after this long (2m; of many, 1m)"},
    {0, OPTION_SOCKET, "--socket", "PATH", "the daemon's socket (default: $" ENV_SOCKET ")"},
    {0, 'h', "--help", NULL, "print this help"},
    {0, 'V', "--version", NULL, "print the version"},
};

static bool is_taken(size_t index, unsigned groups)
{
    return table[index].group == 0 || (table[index].group & groups);
}

const char OUTPUT_DEFAULT[] = "gpu.pb.gz";

void options_init(struct options *options)
{
    *options = (struct options){.output = OUTPUT_DEFAULT,
                                .request.alternate = true,
                                .query.pc_label_cap = PC_LABEL_CAP_DEFAULT,
                                .parallel = PARALLEL_DEFAULT};
    options->view = (struct view_options){.output = "-", .by = BY_DEFAULT, .limit = ROWS_DEFAULT};
    options->socket_named = socket_path_from_environment(options->socket, sizeof(options->socket));
    options->request.tier_variable = span_of(getenv(ENV_TIER));
}

static int read_setting(const char *flag, unsigned min, unsigned max, unsigned *setting,
                        struct error *error)
{
    uint64_t number = 0;
    int result = arguments_number(flag, min, max, &number, error);

    *setting = (unsigned)number;
    return result;
}

static int apply_to_request(struct options *options, int id, const char *flag, struct error *error)
{
    struct request *request = &options->request;
    struct buffer *tiers = &options->tier_flags;
    struct span value = span_tidy(span_of(optarg));

    request->acknowledged |= id == OPTION_ACKNOWLEDGE;
    request->no_trace |= id == OPTION_NO_TRACE;
    request->alternate &= id != OPTION_FULL_TRACE;
    switch (id) {
    case 't':
        buffer_printf(tiers, "%s%.*s", tiers->size ? "," : "", (int)value.size, value.data);
        request->tier_flag = (struct span){(const char *)tiers->data, tiers->size};
        return 0;
    case OPTION_PERIOD:
        return read_setting(flag, PERIOD_LOG2_MIN, PERIOD_LOG2_MAX, &request->period_log2, error);
    case OPTION_BURST_MS:
        return read_setting(flag, 1, BURST_MS_MAX, &request->burst_ms, error);
    case OPTION_BURST_PERCENT:
        return read_setting(flag, 1, BURST_PERCENT_MAX, &request->burst_percent, error);
    case OPTION_TAG:
        if (request->tag_count == TAGS_MAX)
            return error_set(error, -EINVAL, "--tag can be given at most %d times", TAGS_MAX);
        request->tags[request->tag_count++] = value;
        return 0;
    case OPTION_DUTY:
        return capture_option_duty(flag, &request->duty, optarg, error);
    case OPTION_OVERHEAD:
        return capture_option_overhead(flag, &request->max_overhead, optarg, error);
    case OPTION_STEP_RANGE:
        return capture_option_range(flag, request->step_range, optarg, error);
    case OPTION_DELAY:
        return duration_option(flag, optarg, true, &request->delay_ms, error);
    case OPTION_DURATION:
        return duration_option(flag, optarg, false, &request->duration_ms, error);
    case OPTION_PID:
        return capture_option_pids(&request->selector, optarg, error);
    case OPTION_COMM:
        return capture_option_glob(flag, request->selector.comm, optarg, error);
    case OPTION_UID:
        return capture_option_uid(flag, &request->selector, optarg, error);
    case OPTION_CGROUP:
        return capture_option_glob(flag, request->selector.cgroup, optarg, error);
    case OPTION_NAME:
        request->name = value;
        return 0;
    default:
        return 0;
    }
}

static int read_choice(const char *flag, const char *choices, struct error *error)
{
    int place = span_choice(span_of(optarg), choices);

    if (place >= 0)
        return place;
    return error_set(error, -EINVAL, "%s takes one of %s, not \"%s\"", flag, choices, optarg);
}

static int add_word(struct words *words, const char *flag, struct error *error)
{
    if (!optarg[0])
        return error_set(error, -EINVAL, "%s needs a value; see --help", flag);
    words->items = must_grow(words->items, &words->room, words->count + 1, sizeof(*words->items));
    words->items[words->count++] = optarg;
    return 0;
}

static int apply_to_view(struct view_options *view, unsigned group, int id, const char *flag,
                         struct error *error)
{
    int result = 0;

    switch (id) {
    case 'o':
        view->output = optarg;
        return optarg[0] ? 0 : error_set(error, -EINVAL, "%s takes a file name", flag);
    case OPTION_CAPTURE:
        view->capture = optarg;
        return optarg[0] ? 0 : error_set(error, -EINVAL, "%s takes a capture's name", flag);
    case OPTION_KERNEL:
        return add_word(&view->kernels, flag, error);
    case OPTION_LABEL:
        if (optarg[0] == '=' || !strchr(optarg, '='))
            return error_set(error, -EINVAL, "%s takes KEY=VALUE, not \"%s\"", flag, optarg);
        return add_word(&view->labels, flag, error);
    case OPTION_SOURCE_PATH:
        return add_word(&view->source_paths, flag, error);
    case OPTION_BY:
        result = read_choice(flag,
                             group == TAKES_TOP
                                 ? "kernel, line, stall, module, op, idle, step, host, rank, node"
                                 : "kernel, line, stall, module, op, idle",
                             error);
        view->by = result < 0 ? BY_DEFAULT : (enum grouping)result;
        return result;
    case OPTION_VALUE:
        result = read_choice(
            flag,
            "time, samples, not-issued, executions, bytes, copies, idle, syncs, idle-after-sync",
            error);
        view->value = result < 0 ? VALUE_NANOSECONDS : (enum value)result;
        return result;
    case OPTION_LIMIT:
        result = arguments_number(flag, 0, UINT32_MAX, &view->limit, error);
        view->limit = view->limit ? view->limit : UINT64_MAX;
        return result;
    default:
        view->all_frames |= id == OPTION_ALL_FRAMES;
        view->sass |= id == OPTION_SASS;
        view->full_names |= id == OPTION_FULL_NAMES;
        return 0;
    }
}

static int apply_to_hosts(struct options *options, int id, const char *flag, struct error *error)
{
    switch (id) {
    case OPTION_HOST:
        return hosts_add(&options->hosts, span_of(optarg), error);
    case OPTION_HOSTS:
        return hosts_read(&options->hosts, optarg, error);
    case OPTION_PARALLEL:
        return arguments_number(flag, 1, PARALLEL_MAX, &options->parallel, error);
    default:
        if (duration_option(flag, optarg, false, &options->timeout_ms, error) < 0)
            return -EINVAL;
        return options->timeout_ms <= TIMEOUT_MS_MAX
                   ? 0
                   : error_set(error, -EINVAL, "%s takes at most a day", flag);
    }
}

static int apply(struct options *options, unsigned group, int id, const char *flag,
                 struct error *error)
{
    if (group >= TAKES_VIEW)
        return apply_to_view(&options->view, group, id, flag, error);
    if (group & (TAKES_HOST | TAKES_HOSTS))
        return apply_to_hosts(options, id, flag, error);
    options->json |= id == OPTION_JSON;
    options->check |= id == OPTION_CHECK;
    options->help |= id == 'h';
    options->version |= id == 'V';
    switch (id) {
    case OPTION_SOCKET:
        if (options->socket_given)
            memcpy(options->passed_over, options->socket, sizeof(options->socket));
        options->socket_named = options->socket_given = true;
        return arguments_path(flag, options->socket, sizeof(options->socket), error);
    case 'o':
    case OPTION_RECORD:
    case OPTION_TIMELINE:
        *(id == 'o'             ? &options->output
          : id == OPTION_RECORD ? &options->record
                                : &options->timeline) = optarg;
        return optarg[0] ? 0 : error_set(error, -EINVAL, "%s takes a file name", flag);
    case OPTION_WITH_SOURCE:
        options->query.embed = EMBED_ALL;
        options->request.with_source = true;
        return 0;
    case OPTION_CAP:
        return arguments_number(flag, 0, UINT32_MAX, &options->query.pc_label_cap, error);
    case OPTION_SINCE:
    case OPTION_UNTIL:
        return timestamp_option(flag, optarg, clock_wall(),
                                id == OPTION_SINCE ? &options->query.since : &options->query.until,
                                error);
    case OPTION_LAYOUT: {
        int choice = read_choice(flag, LAYOUT_NAMES, error);

        options->query.layout = choice < 0 ? LAYOUT_STACKS : (enum layout)choice;
        return choice;
    }
    default:
        return apply_to_request(options, id, flag, error);
    }
}

int options_parse(struct options *options, unsigned groups, int argc, char **argv,
                  struct error *error)
{
    struct option known[COUNT_OF(table) + 1] = {0};
    char letters[16];
    size_t count = 0;
    int id;

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (is_taken(i, groups))
            known[count++] =
                (struct option){table[i].flag + 2, table[i].value ? required_argument : no_argument,
                                NULL, table[i].id};
    }
    snprintf(letters, sizeof(letters), "%s:hV%s%s", groups & TAKES_COMMAND ? "+" : "",
             groups & TAKES_CAPTURE ? "t:" : "",
             groups & (TAKES_OUTPUT | TAKES_TIMELINE_OUTPUT | TAKES_VIEW) ? "o:" : "");

    optind = 0;
    while ((id = arguments_next(argc, argv, letters, known, error)) != -1) {
        size_t index = 0;

        while (index < COUNT_OF(table) && (table[index].id != id || !is_taken(index, groups)))
            index++;
        if (index == COUNT_OF(table) ||
            apply(options, table[index].group, id, table[index].flag, error) < 0)
            return -EINVAL;
    }
    if (options->query.embed == EMBED_ALL && options->query.layout == LAYOUT_FLEET)
        return error_set(
            error, -EINVAL,
            "profile servers have no room for source; leave out --with-source or --layout fleet");
    if (groups & TAKES_SOURCES)
        options->query.embed = EMBED_KEPT;
    options->operands = argv + optind;
    options->operand_count = (size_t)(argc - optind);
    return 0;
}

int options_patience_ms(const struct options *options)
{
    if (options->timeout_ms)
        return (int)options->timeout_ms;
    return hosts_are_many(&options->hosts) ? FLEET_PATIENCE_MS : SESSION_PATIENCE_MS;
}

void options_print_help(unsigned groups)
{
    enum {
        COLUMN = 30
    };

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (!is_taken(i, groups))
            continue;
        int width = table[i].id < OPTION_SOCKET ? printf("  -%c, ", table[i].id) : printf("      ");
        width += printf("%s%s%s", table[i].flag, table[i].value ? " " : "",
                        table[i].value ? table[i].value : "");
        if (width >= COLUMN)
            printf("\n%*s%s\n", COLUMN, "", table[i].help);
        else
            printf("%*s%s\n", COLUMN - width, "", table[i].help);
    }
}

void options_release(struct options *options)
{
    free(options->view.source_paths.items);
    free(options->view.labels.items);
    free(options->view.kernels.items);
    hosts_release(&options->hosts);
    buffer_release(&options->tier_flags);
}
