#include "daemon/report/report.h"

#include "daemon/report/audit.h"
#include "daemon/report/comments.h"
#include "daemon/report/projection.h"
#include "protocol/profile/cap.h"
#include "protocol/profile/pprof.h"

#include <inttypes.h>

static void apply_cap(struct profile *profile, uint64_t most, struct health *health)
{
    struct cap_result cap = cap_pc_labels(profile, most);
    struct error detail;

    error_format(&detail, "the profile has %" PRIu64 " distinct offsets", cap.distinct);
    health->pc_label_cap = most;
    health_add(health, COUNTER_PC_LABELS, cap.kept, NULL, NULL);
    health_add(health, COUNTER_PC_LABELS_SUPPRESSED, cap.suppressed, NULL, detail.text);
}

json_t *report_build(struct snapshot *snapshot, struct report_options options, struct buffer *pprof)
{
    struct profile *profile = profile_create();
    struct health health = {0};

    profile->start = snapshot->wall_start;
    profile->duration = snapshot->duration;
    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].collected)
            project_share(profile, snapshot, &snapshot->shares[i], options.layout);
    }
    apply_cap(profile, options.pc_label_cap, &health);
    audit_snapshot(snapshot, &health);

    json_t *document = health_json(&health);
    if (pprof) {
        comments_add(profile, snapshot, document);
        pprof_write(profile, pprof);
    }
    health_release(&health);
    profile_destroy(profile);
    return document;
}
