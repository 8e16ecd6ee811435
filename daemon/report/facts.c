#include "daemon/report/facts.h"

#include "protocol/base/json.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

static void add_gpus(struct facts *facts, const struct share *share)
{
    const struct definitions *defined = &share->defined;

    for (size_t i = 0; i < defined->sampler_count; i++) {
        const struct sampler *sampler = defined->samplers[i];

        if (share->samplers_used[i])
            facts_add(facts, FACT_GPU,
                      json_pack("{s:o, s:o, s:o, s:o}", "name",
                                json_escaped(defined->names[sampler->device_name]), "sms",
                                json_count(sampler->sm_count), "clock_mhz",
                                json_count(sampler->clock_khz / 1000), "period_log2",
                                json_count(sampler->period_log2)));
    }
}

/* `sums` has a row for each device. */
static void add_busy_row(struct row_list *sums, const struct row *row)
{
    for (size_t i = 0; i < sums->count; i++) {
        uint64_t *sum = &sums->rows[i].values[VALUE_NANOSECONDS];

        if (sums->rows[i].key.device == row->key.device) {
            *sum = counter_combine(COUNTER_TRACED_NS, *sum, row->values[VALUE_NANOSECONDS]);
            return;
        }
    }
    row_list_append(sums, row, 1);
}

/* For all the shares of one process. */
static void add_busy(struct facts *facts, const struct snapshot *snapshot,
                     const struct share *first)
{
    const struct identity *identity = &first->process->identity;
    struct row_list sums = {0};
    uint64_t attached = 0;

    for (const struct share *share = first; share; share = share->later) {
        if (share->settings.trace || share->busy.count > 0)
            attached = counter_combine(COUNTER_ATTACHED_NS, attached,
                                       share->counters[COUNTER_ATTACHED_NS]);
        for (size_t i = 0; i < share->busy.count; i++)
            add_busy_row(&sums, &share->busy.rows[i]);
    }
    if (sums.count > 0 && first->process->minor < 2)
        facts_add_note(
            facts,
            "the job's library is too old to trace copies, so busy time counts only kernels");

    uint64_t span = attached ? attached : (uint64_t)snapshot->duration;
    for (size_t i = 0; i < sums.count; i++) {
        uint64_t busy = sums.rows[i].values[VALUE_NANOSECONDS];

        /* A kernel counts whole, also one that began before the span. */
        facts_add(facts, FACT_BUSY,
                  json_pack("{s:o, s:o, s:o, s:o, s:o}", "host", json_escaped(identity->host),
                            "pid", json_count(identity->pid), "device",
                            json_count(sums.rows[i].key.device), "busy_ns", json_count(busy),
                            "attached_ns", json_count(span > busy ? span : busy)));
    }
    row_list_release(&sums);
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

/* One for each path, so that a basename that several share shows as such. */
static void add_files(struct facts *facts, const struct snapshot *snapshot)
{
    struct line_position *files = NULL;
    size_t count = 0;
    size_t room = 0;

    for (const struct share *share = snapshot->shares;
         share < snapshot->shares + snapshot->share_count; share++) {
        files = must_grow(files, &room, count + share->file_count, sizeof(*files));
        for (size_t i = 0; i < share->file_count; i++)
            files[count++] = share->files[i];
    }
    if (!files)
        return;
    qsort(files, count, sizeof(*files), compare_files);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_files(&files[i - 1], &files[i]) == 0)
            continue;
        facts_add(facts, FACT_FILE,
                  json_pack("{s:o, s:o, s:o}", "name", json_escaped(text_basename(files[i].file)),
                            "size", json_count(files[i].file_size), "modified",
                            json_count(files[i].file_mtime)));
    }
    free(files);
}

void facts_collect(struct facts *facts, const struct snapshot *snapshot)
{
    for (const struct share *share = snapshot->shares;
         share < snapshot->shares + snapshot->share_count; share++) {
        if (share->collected) {
            facts_add_settings(facts, &share->settings);
            add_gpus(facts, share);
        }
        if (!share->earlier)
            add_busy(facts, snapshot, share);
        if (share->details[COUNTER_PYTHON_UNKNOWN])
            facts_add_note(facts, "no Python frames: %s", share->details[COUNTER_PYTHON_UNKNOWN]);
    }
    add_files(facts, snapshot);
}
