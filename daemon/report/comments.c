#include "daemon/report/comments.h"

#include "protocol/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void comment_once(struct profile *profile, const char *text)
{
    uint32_t number = profile_string(profile, text);

    for (size_t i = 0; i < profile->comment_count; i++) {
        if (profile->comments[i] == number)
            return;
    }
    profile_comment(profile, text);
}

static void comment_on_share(struct profile *profile, const struct share *share)
{
    const struct definitions *defined = &share->defined;
    struct error line;
    char settings[SETTINGS_TEXT_SIZE];

    error_format(&line, "tier: %s", settings_describe(&share->settings, settings));
    comment_once(profile, line.text);
    for (size_t i = 0; i < defined->sampler_count; i++) {
        const struct sampler *sampler = defined->samplers[i];
        if (!share->samplers_used[i])
            continue;
        error_format(&line, "gpu: %s, %u SMs at up to %u MHz, sampled every 2^%u cycles",
                     defined->names[sampler->device_name], sampler->sm_count,
                     sampler->clock_khz / 1000, sampler->period_log2);
        comment_once(profile, line.text);
    }
}

static void comment_on_coverage(struct profile *profile, const struct share *share)
{
    const uint64_t *counters = share->counters;
    double percent = 100 / (double)counters[COUNTER_SELECTED_NS];
    struct error line;
    char time[24];

    error_format(&line,
                 "coverage: %s was attached for %.1f%% and sampled for %.1f%% of %s; values are "
                 "not scaled up",
                 share->process->identity.shown, (double)counters[COUNTER_ATTACHED_NS] * percent,
                 (double)counters[COUNTER_SAMPLED_NS] * percent,
                 text_duration(time, counters[COUNTER_SELECTED_NS]));
    profile_comment(profile, line.text);
}

static void comment_on_devices(struct profile *profile, const struct snapshot *snapshot,
                               const struct share *share)
{
    const struct identity *identity = &share->process->identity;
    uint64_t attached = share->counters[COUNTER_ATTACHED_NS];
    uint64_t span = attached ? attached : (uint64_t)snapshot->duration;
    struct error line;

    if (share->process->minor < 2)
        comment_once(
            profile,
            "note: the job's library is too old to trace copies, so busy time counts only kernels");
    for (const struct row *row = share->busy.rows; row < share->busy.rows + share->busy.count;
         row++) {
        uint64_t busy = row->values[VALUE_NANOSECONDS];

        /* A kernel counts whole, also one that began before the span. */
        error_format(
            &line, "busy: %" PRIu64 " ns of %" PRIu64 " ns, GPU %u, pid %" PRIu64 ", host %s", busy,
            span > busy ? span : busy, row->key.device, (uint64_t)identity->pid, identity->host);
        profile_comment(profile, line.text);
    }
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
static void comment_on_files(struct profile *profile, const struct snapshot *snapshot)
{
    struct line_position *files = NULL;
    size_t count = 0;
    size_t room = 0;
    struct error line;

    for (const struct share *share = snapshot->shares;
         share < snapshot->shares + snapshot->share_count; share++) {
        files = must_grow(files, &room, count + share->file_count, sizeof(*files));
        for (size_t i = 0; i < share->file_count; i++)
            files[count++] = share->files[i];
    }
    if (files)
        qsort(files, count, sizeof(*files), compare_files);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_files(&files[i - 1], &files[i]) == 0)
            continue;
        error_format(&line, "source: %" PRIu64 " bytes, modified %" PRIu64 ", %s",
                     files[i].file_size, files[i].file_mtime, text_basename(files[i].file));
        profile_comment(profile, line.text);
    }
    free(files);
}

void comments_add(struct profile *profile, const struct snapshot *snapshot)
{
    profile_comment(profile, COMMENT_RELEASE);
    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].collected)
            comment_on_share(profile, &snapshot->shares[i]);
    }
    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].counters[COUNTER_SELECTED_NS] > 0)
            comment_on_coverage(profile, &snapshot->shares[i]);
        if (snapshot->shares[i].busy.count > 0)
            comment_on_devices(profile, snapshot, &snapshot->shares[i]);
    }

    comment_on_files(profile, snapshot);
    for (size_t i = 0; i < snapshot->share_count; i++) {
        const char *why = snapshot->shares[i].details[COUNTER_PYTHON_UNKNOWN];
        struct error note;

        error_format(&note, "note: no Python frames: %s", why ? why : "");
        if (why)
            comment_once(profile, note.text);
    }
}
