#include "protocol/profile/merge/origin.h"

#include "protocol/base/memory.h"
#include "protocol/health/sum.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BUSY_HOST ", host "

/* A comment stands as often as in the part that has it most: two files may look alike. */
struct repeat {
    size_t part, in_part, in_merged;
};

static const char *comment_at(const struct profile *profile, size_t index)
{
    return profile->strings[profile->comments[index]];
}

/* NULL if there is none, or if another tool has merged several, of which each tells only a part. */
static json_t *find_health(const struct profile *profile)
{
    const char *found = NULL;

    for (size_t i = 0; i < profile->comment_count; i++) {
        if (!text_begins(comment_at(profile, i), COMMENT_HEALTH))
            continue;
        if (found)
            return NULL;
        found = comment_at(profile, i) + strlen(COMMENT_HEALTH);
    }

    json_t *document = found ? json_loads(found, 0, NULL) : NULL;
    if (json_integer_value(json_object_get(document, "version")) == HEALTH_FORMAT_VERSION)
        return document;
    json_decref(document);
    return NULL;
}

/* Its tiers must be known all the same, for the standing warning. */
static void add_unread(struct health *health, const struct merge_part *part,
                       const struct profile *profile)
{
    struct error detail;

    for (enum tier tier = 0; tier < TIER_NOT_GIVEN; tier++) {
        error_format(&detail, "tier: %s", tier_name(tier));
        for (size_t i = 0; i < profile->comment_count; i++)
            health->tiers[tier] |= text_begins(comment_at(profile, i), detail.text);
        for (size_t i = 0; i < profile->sample_count && !health->tiers[tier]; i++)
            health->tiers[tier] = span_equals(
                span_of(profile_label(profile, &profile->samples[i], LABEL_TIER)), tier_name(tier));
    }
    error_format(&detail, "%s has no counters", part->name);
    health_add(health, COUNTER_HEALTH_UNREAD, 1, NULL, detail.text);
}

static void add_shared_comment(struct origins *origins, struct profile *merged, const char *comment)
{
    uint32_t number = profile_string(merged, comment);

    origins->repeats =
        must_grow(origins->repeats, &origins->room, (size_t)number + 1, sizeof(struct repeat));

    struct repeat *repeat = &origins->repeats[number];
    repeat->in_part = repeat->part == origins->parts ? repeat->in_part + 1 : 1;
    repeat->part = origins->parts;
    if (repeat->in_part > repeat->in_merged) {
        repeat->in_merged++;
        profile_comment(merged, comment);
    }
}

static void add_coverage(struct profile *merged, const char *comment, const char *host)
{
    const char *rest = strstr(comment, " was attached for ");
    char *text = host && rest
                     ? must_asprintf("%.*s@%s%s", (int)(rest - comment), comment, host, rest)
                     : must_strdup(comment);

    profile_comment(merged, text);
    free(text);
}

static bool is_rendered_anew(const char *comment)
{
    static const char *const prefixes[] = {
        "pcsampd ", COMMENT_HEALTH, "span: ", "health: ", "warning: ", "anomaly: "};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_begins(comment, prefixes[i]))
            return true;
    }
    return false;
}

static void add_times(struct profile *merged, const struct profile *profile)
{
    if (profile->start <= 0 || profile->duration > INT64_MAX - profile->start)
        return;

    int64_t end = MAX(merged->start + merged->duration, profile->start + profile->duration);
    merged->start = merged->start ? MIN(merged->start, profile->start) : profile->start;
    merged->duration = end - merged->start;
}

void origins_add(struct origins *origins, struct profile *merged, const struct merge_part *part,
                 size_t place, const struct profile *profile)
{
    json_t *health = part->health ? json_incref(part->health) : find_health(profile);

    origins->parts++;
    merge_part_report(&origins->health, part, health);
    if (!health)
        add_unread(&origins->health, part, profile);
    claims_add(&origins->claims, place, health, profile);
    add_times(merged, profile);
    for (size_t i = 0; i < profile->comment_count; i++) {
        const char *comment = comment_at(profile, i);

        if (text_begins(comment, "busy: ")) {
            profile_comment(merged, comment);
        } else if (text_begins(comment, "coverage: ")) {
            add_coverage(merged, comment, part->host ? part->host : health_sole_host(health));
        } else if (!is_rendered_anew(comment)) {
            add_shared_comment(origins, merged, comment);
        } else if (!health &&
                   (text_begins(comment, "anomaly: ") || text_begins(comment, "span: "))) {
            char *note = must_asprintf("note: %s says: %s", part->name, comment);

            profile_comment(merged, note);
            free(note);
        }
    }
    json_decref(health);
}

void origins_release(struct origins *origins)
{
    health_release(&origins->health);
    claims_release(&origins->claims);
    free(origins->repeats);
}

/* The host of all of its samples; else its daemon's, beside which forwarded jobs keep their own. */
static uint32_t own_host(const struct merge_part *part, struct profile *profile)
{
    const char *daemon = health_sole_host(part->health);
    const char *first =
        profile->sample_count ? profile_label(profile, profile->samples, LABEL_HOST) : NULL;

    for (size_t i = 1; first && i < profile->sample_count; i++) {
        if (profile_label(profile, &profile->samples[i], LABEL_HOST) != first)
            first = NULL;
    }
    return profile_string(profile, first ? first : daemon ? daemon : "");
}

void origin_rename(const struct merge_part *part, struct profile *profile)
{
    if (!part->host)
        return;

    uint32_t key = profile_string(profile, LABEL_HOST);
    uint32_t from = own_host(part, profile);
    uint32_t to = profile_string(profile, part->host);

    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];

        for (struct profile_label *label = sample->labels;
             label < sample->labels + sample->label_count; label++) {
            if (label->key == key && label->value == from)
                label->value = to;
        }
    }
    for (size_t i = 0; i < profile->comment_count; i++) {
        const char *comment = comment_at(profile, i);
        const char *host = text_begins(comment, "busy: ") ? strstr(comment, BUSY_HOST) : NULL;

        if (!host || strcmp(host + strlen(BUSY_HOST), profile->strings[from]) != 0)
            continue;

        char *renamed =
            must_asprintf("%.*s" BUSY_HOST "%s", (int)(host - comment), comment, part->host);
        profile->comments[i] = profile_string(profile, renamed);
        free(renamed);
    }
}
