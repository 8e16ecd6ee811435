#include "daemon/report/report.h"

#include "daemon/report/audit.h"
#include "daemon/report/comments.h"
#include "daemon/report/projection.h"

json_t *report_build(struct snapshot *snapshot, struct finish_options options, struct buffer *pprof)
{
    struct profile *profile = profile_create();
    struct health health = {0};

    profile->start = snapshot->wall_start;
    profile->duration = snapshot->duration;
    for (size_t i = 0; i < snapshot->share_count; i++) {
        if (snapshot->shares[i].collected)
            project_share(profile, snapshot, &snapshot->shares[i], options.layout);
    }
    audit_snapshot(snapshot, &health);
    if (pprof)
        comments_add(profile, snapshot);

    json_t *document = finish_profile(profile, &health, options, pprof);
    health_release(&health);
    profile_destroy(profile);
    return document;
}
