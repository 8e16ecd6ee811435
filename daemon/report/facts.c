#include "daemon/report/facts.h"

#include "daemon/report/files.h"
#include "protocol/base/json.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

json_t *facts_of_process(const struct identity *identity)
{
    return json_pack("{s:o, s:o, s:o}", "host", json_escaped(identity->host), "pid",
                     json_count(identity->pid), "birth",
                     json_count(identity_short_birth(identity)));
}

static void add_gpus(struct facts *facts, const struct process_report *report)
{
    const struct definitions *defined = &report->defined;

    for (size_t i = 0; i < defined->sampler_count; i++) {
        const struct sampler *sampler = defined->samplers[i];

        if (report->samplers_used[i])
            facts_add(facts, FACT_GPU,
                      json_pack("{s:o, s:o, s:o, s:o}", "name",
                                json_escaped(defined->names[sampler->device_name]), "sms",
                                json_count(sampler->sm_count), "clock_mhz",
                                json_count(sampler->clock_khz / 1000), "period_log2",
                                json_count(sampler->period_log2)));
    }
}

static void add_device(struct process_report *sums, const struct device_time *part)
{
    struct device_time *sum = process_report_device(sums, part->device);

    sum->busy = counter_combine(COUNTER_TRACED_NS, sum->busy, part->busy);
    sum->idle += part->idle;
    sum->collectives_alone += part->collectives_alone;
}

/* For all the reports of one process. */
static void add_busy(struct facts *facts, const struct snapshot *snapshot,
                     const struct process_report *first)
{
    const struct identity *identity = &first->process->identity;
    struct process_report sums = {0};
    uint64_t attached = 0;

    for (const struct process_report *report = first; report; report = report->later) {
        if (report->settings.trace || report->device_count > 0)
            attached = counter_combine(COUNTER_ATTACHED_NS, attached,
                                       report->counters[COUNTER_ATTACHED_NS] -
                                           report->counters[COUNTER_UNTRACED_NS]);
        for (size_t i = 0; i < report->device_count; i++)
            add_device(&sums, &report->devices[i]);
    }
    /* Only a replayed recording or a stored process can be that old. */
    if (sums.device_count > 0 && first->process->minor < 2)
        facts_add_note(
            facts,
            "the job's library is too old to trace copies, so busy time counts only kernels");

    uint64_t span = attached ? attached : (uint64_t)snapshot->duration;
    for (const struct device_time *sum = sums.devices;
         sum && sum < sums.devices + sums.device_count; sum++) {
        json_t *fact = facts_of_process(identity);

        /* A kernel counts whole, also one that began before the span. */
        json_object_update_new(fact, json_pack("{s:o, s:o, s:o}", "device", json_count(sum->device),
                                               "busy_ns", json_count(sum->busy), "attached_ns",
                                               json_count(span > sum->busy ? span : sum->busy)));
        if (sum->idle > 0 || sum->collectives_alone > 0 ||
            (first->process->minor >= PROTOCOL_MINOR_TIMELINE && first->settings.trace))
            json_object_update_new(fact, json_pack("{s:o, s:o}", "idle_ns", json_count(sum->idle),
                                                   "collectives_alone_ns",
                                                   json_count(sum->collectives_alone)));
        facts_add(facts, FACT_BUSY, fact);
    }
    free(sums.devices);
}

static int compare_files(const void *left, const void *right)
{
    const struct line_position *a = left;
    const struct line_position *b = right;

    if (a->file_size != b->file_size)
        return a->file_size < b->file_size ? -1 : 1;
    if (a->file_mtime != b->file_mtime)
        return a->file_mtime < b->file_mtime ? -1 : 1;
    return strcmp(a->file, b->file);
}

/* `added` has the titles so far. */
static void add_file(struct facts *facts, json_t *added, const struct line_position *file,
                     const char *id)
{
    char *title = file_title(text_basename(file->file), id);

    if (!json_object_get(added, title)) {
        json_object_set_new_nocheck(added, title, json_true());
        facts_add(facts, FACT_FILE,
                  json_pack("{s:o, s:o, s:o, s:s*}", "name",
                            json_escaped(text_basename(file->file)), "size",
                            json_count(file->file_size), "modified", json_count(file->file_mtime),
                            "id", id[0] ? id : NULL));
    }
    free(title);
}

static void add_files(struct facts *facts, const struct snapshot *snapshot)
{
    struct line_position *files = NULL;
    size_t count = 0;
    size_t room = 0;

    for (const struct process_report *report = snapshot->reports;
         report < snapshot->reports + snapshot->report_count; report++) {
        files = must_grow(files, &room, count + report->file_count, sizeof(*files));
        for (size_t i = 0; i < report->file_count; i++)
            files[count++] = report->files[i];
    }
    if (!files)
        return;
    qsort(files, count, sizeof(*files), compare_files);

    json_t *added = json_object();
    char id[FILE_ID_SIZE];
    for (size_t i = 0; i < count; i++)
        add_file(facts, added, &files[i], files_id(id, snapshot, &files[i]));
    json_decref(added);
    free(files);
}

void facts_collect(struct facts *facts, const struct snapshot *snapshot)
{
    for (const struct process_report *report = snapshot->reports;
         report < snapshot->reports + snapshot->report_count; report++) {
        if (report->collected) {
            facts_add_settings(facts, &report->settings);
            add_gpus(facts, report);
        }
        if (!report->earlier)
            add_busy(facts, snapshot, report);
        if (report->details[COUNTER_PYTHON_UNKNOWN])
            facts_add_note(facts, "no Python frames: %s", report->details[COUNTER_PYTHON_UNKNOWN]);
        if (report->details[COUNTER_IDLE_UNSAMPLED])
            facts_add_note(facts, "idle time lacks a process's causes or lines: %s",
                           report->details[COUNTER_IDLE_UNSAMPLED]);
        if (report->details[COUNTER_PYTORCH_UNKNOWN])
            facts_add_note(facts, "no backward frames: %s",
                           report->details[COUNTER_PYTORCH_UNKNOWN]);
        if (report->details[COUNTER_PROVENANCE_MISSING])
            facts_add_note(facts, "compiled kernels lack the model's lines: %s",
                           report->details[COUNTER_PROVENANCE_MISSING]);
    }
    add_files(facts, snapshot);
}
