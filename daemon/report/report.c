#include "daemon/report/report.h"

#include "daemon/report/audit.h"
#include "daemon/report/projection.h"
#include "protocol/profile/cap.h"
#include "protocol/profile/pprof.h"

#include <inttypes.h>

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

/* A file that is passed on still discloses how it was made and what went wrong. */
static void comment(struct profile *profile, const struct snapshot *snapshot, const json_t *health)
{
    json_t *lines = health_lines(health);
    json_t *line;
    size_t index;

    profile_comment(profile, "pcsampd " PCSAMP_VERSION ", profile format 1");
    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].collected)
            comment_on_share(profile, &snapshot->shares[i]);
    }
    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].counters[COUNTER_SELECTED_NS] > 0)
            comment_on_coverage(profile, &snapshot->shares[i]);
    }
    json_array_foreach (lines, index, line)
        profile_comment(profile, json_string_value(line));
    json_decref(lines);
}

static void apply_cap(struct profile *profile, uint64_t most, struct health *health)
{
    struct cap_result cap = cap_pc_labels(profile, most);
    struct error detail;

    error_format(&detail, "the profile has %" PRIu64 " distinct offsets", cap.distinct);
    health->pc_label_cap = most;
    health_add(health, COUNTER_PC_LABELS, cap.kept, NULL, NULL);
    health_add(health, COUNTER_PC_LABELS_SUPPRESSED, cap.suppressed, NULL, detail.text);
}

json_t *report_build(struct snapshot *snapshot, uint64_t pc_label_cap, struct buffer *pprof)
{
    struct profile *profile = profile_create();
    struct health health = {0};

    profile->start = snapshot->wall_start;
    profile->duration = snapshot->duration;
    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].collected)
            project_share(profile, &snapshot->shares[i], &snapshot->tags);
    }
    apply_cap(profile, pc_label_cap, &health);
    audit_snapshot(snapshot, &health);

    json_t *document = health_json(&health);
    if (pprof) {
        comment(profile, snapshot, document);
        pprof_write(profile, pprof);
    }
    health_release(&health);
    profile_destroy(profile);
    return document;
}
