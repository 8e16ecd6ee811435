#include "protocol/profile/finish.h"

#include "protocol/base/memory.h"
#include "protocol/profile/fleet/fleet.h"
#include "protocol/profile/pprof.h"

#include <inttypes.h>
#include <stdlib.h>

void finish_count_cap(struct health *health, const struct cap *cap, uint64_t most)
{
    struct error detail;

    error_format(&detail, "the profile has %" PRIu64 " distinct offsets", cap->distinct);
    health->pc_label_cap = most;
    health->entries[COUNTER_PC_LABELS].value = cap->kept;
    health_add(health, COUNTER_PC_LABELS_SUPPRESSED, cap->suppressed, NULL, detail.text);
}

json_t *finish_comments(struct profile *profile, const struct health *health)
{
    json_t *document = health_json(health);
    json_t *lines = health_lines(document);
    char *digest = health_digest(document);
    char *hidden = must_asprintf(COMMENT_HEALTH "%s", digest);
    struct buffer span = {0};
    json_t *line;
    size_t index;

    health_put_span(&span, &health->span, "span: ");
    if (span.size > 0)
        profile_comment(profile, (const char *)span.data);
    profile_comment(profile, hidden);
    json_array_foreach (lines, index, line)
        profile_comment(profile, json_string_value(line));
    buffer_release(&span);
    free(hidden);
    free(digest);
    json_decref(lines);
    return document;
}

json_t *finish_profile(struct profile *profile, struct health *health,
                       struct finish_options options, struct buffer *pprof)
{
    bool fleet = options.layout == LAYOUT_FLEET;
    struct cap cap = {0};

    if (fleet) {
        fleet_reshape(profile);
        health_add(health, COUNTER_ENTRIES_FOLDED, fleet_fold(profile, &fleet_limits), NULL, NULL);
    } else {
        cap = cap_pc_labels(profile, options.pc_label_cap);
    }
    finish_count_cap(health, &cap, options.pc_label_cap);

    json_t *document = finish_comments(profile, health);
    if (pprof && fleet)
        fleet_write(profile, pprof);
    else if (pprof)
        pprof_write(profile, pprof);
    return document;
}
