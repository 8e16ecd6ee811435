#include "daemon/report/status.h"

#include <unistd.h>
#include <utlist.h>

enum {
    STATUS_FORMAT_VERSION = 1
};

static json_t *refusal_json(const struct member *member)
{
    const struct counter_info *info = &counter_info[member->refusal];

    return json_pack("{s:s, s:s, s:b, s:s}", "process", member->process->identity.shown, "cause",
                     info->name, "collected", member->collected, "reason",
                     member->reason ? member->reason : info->cure);
}

json_t *status_capture_json(const struct capture *capture)
{
    static const char *const states[] = {"running", "stopping", "stopped"};
    json_t *refusals = json_array();
    const struct member *member;
    json_int_t processes = 0;

    DL_FOREACH (capture->members, member) {
        processes += member->collected;
        if (member->refusal != COUNTER_COUNT)
            json_array_append_new(refusals, refusal_json(member));
    }
    return json_pack("{s:s, s:s, s:s, s:I, s:I, s:I, s:o}", "name", capture->name, "state",
                     states[capture->state], "tier", tier_name(capture->terms.tier), "start_ns",
                     (json_int_t)capture->wall_start, "duration_ns",
                     (json_int_t)capture_duration(capture), "processes", processes, "refusals",
                     refusals);
}

static json_t *process_json(const struct process *process)
{
    const struct identity *identity = &process->identity;
    bool collecting = process->wanted_by > 0;

    return json_pack("{s:I, s:I, s:s, s:s, s:s, s:s, s:s}", "pid", (json_int_t)identity->pid, "uid",
                     (json_int_t)identity->uid, "comm", identity->comm, "host", identity->host,
                     "release", identity->release, "state", collecting ? "collecting" : "dormant",
                     "tier", tier_name(collecting ? process->settings.tier : TIER_OFF));
}

json_t *status_json(const struct registry *registry, const struct cubin_store *cubins)
{
    json_t *captures = json_array();
    json_t *processes = json_array();
    const struct capture *capture;
    const struct process *process;

    DL_FOREACH (registry->captures, capture)
        json_array_append_new(captures, status_capture_json(capture));
    DL_FOREACH (registry->processes, process) {
        if (process->producer)
            json_array_append_new(processes, process_json(process));
    }
    return json_pack("{s:i, s:s, s:i, s:b, s:I, s:I, s:o, s:o}", "version", STATUS_FORMAT_VERSION,
                     "release", PCSAMP_VERSION, "pid", getpid(), "serialized_forbidden",
                     registry->policy.serialized_forbidden, "history_bytes",
                     (json_int_t)registry_history_bytes(registry), "cubin_bytes",
                     (json_int_t)cubins->bytes, "captures", captures, "processes", processes);
}
