#include "client/merge/part.h"

#include "client/facts/health_sum.h"
#include "protocol/base/json.h"

void merge_part_report(struct health *sum, const struct merge_part *part, const json_t *health)
{
    struct error detail;

    if (part->error) {
        health_add_missing(sum, part->name, part->is_host, part->error);
        return;
    }
    health_absorb(sum, health, part->name, part->host);
    error_format(&detail, "%s has %s", part->name, json_text(health, "capture"));
    health_add(sum, COUNTER_CAPTURES_DIFFER, part->differs, NULL, detail.text);
}
