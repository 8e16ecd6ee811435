#include "protocol/profile/merge/merge.h"

#include "protocol/base/memory.h"
#include "protocol/health/sum.h"
#include "protocol/profile/fleet/fleet.h"
#include "protocol/profile/merge/origin.h"
#include "protocol/profile/pprof.h"

#include <string.h>

enum {
    HELD_MOST = 250000 /* samples */
};

/* Far above the final ones, so that folding on the way hardly changes what the last fold keeps. */
static const struct fleet_limits interim_limits = {20000, 32 << 20, HELD_MOST / 2, 128 << 20};

struct merge {
    const struct merge_options *options;
    struct profile *profile;
    struct origins origins;
    uint64_t totals[VALUE_COUNT];
    struct cap cap;
    bool again; /* the cap has chosen, and the parts are read for the second time */
    struct pprof_writer *writer; /* once the samples have proved too many to hold */
    struct buffer file;
};

static bool add_totals(struct merge *merge, const struct profile *profile)
{
    uint64_t totals[VALUE_COUNT];

    memcpy(totals, merge->totals, sizeof(totals));
    for (size_t i = 0; i < profile->sample_count; i++) {
        for (size_t value = 0; value < VALUE_COUNT; value++)
            totals[value] += profile->samples[i].values[value];
    }
    for (size_t value = 0; value < VALUE_COUNT; value++) {
        if (totals[value] > INT64_MAX)
            return false;
    }
    memcpy(merge->totals, totals, sizeof(totals));
    return true;
}

/* NULL if the part is missing. */
static struct profile *open_part(struct merge *merge, struct merge_part *part)
{
    struct error error;
    struct profile *profile = part->error ? NULL : pprof_read(&part->file, &error);

    if (profile && !merge->again && !add_totals(merge, profile)) {
        error_format(&error, "its values would take a total past 2^63; merge fewer profiles");
        profile_destroy(profile);
        profile = NULL;
    }
    if (!profile && !part->error)
        part->error = must_strdup(error.text);
    if (profile)
        origin_rename(part, profile);
    if (profile && !merge->again)
        origins_add(&merge->origins, merge->profile, part, profile);
    else if (!merge->again)
        health_add_missing(&merge->origins.health, part->name, part->error);
    return profile;
}

static void write_held(struct merge *merge)
{
    if (merge->again)
        cap_apply(&merge->cap, merge->profile);
    else
        cap_tally(&merge->cap, merge->profile);
    if (!merge->writer)
        merge->writer = pprof_begin(merge->profile, &merge->file);
    pprof_put_samples(merge->writer);
    profile_clear(merge->profile);
}

static void make_room(struct merge *merge)
{
    struct profile *profile = merge->profile;

    if (!merge->writer && !merge->again) {
        if (profile->sample_count <= HELD_MOST)
            return;
        profile_coalesce(profile);
        if (profile->sample_count <= HELD_MOST / 2)
            return;
    }
    if (merge->options->finish.layout != LAYOUT_FLEET) {
        write_held(merge);
        return;
    }
    fleet_reshape(profile);
    health_add(&merge->origins.health, COUNTER_ENTRIES_FOLDED, fleet_fold(profile, &interim_limits),
               NULL, NULL);
}

static void take_parts(struct merge *merge, struct merge_part *parts, size_t count)
{
    const struct merge_options *options = merge->options;

    for (size_t i = 0; i < count; i++) {
        struct profile *profile = open_part(merge, &parts[i]);

        if (!profile)
            continue;
        if (options->finish.layout == LAYOUT_FLEET)
            fleet_reshape(profile);
        else
            fleet_restore(profile);
        if (options->prepare)
            options->prepare(profile, options->argument);
        profile_adopt(merge->profile, profile);
        profile_destroy(profile);
        make_room(merge);
    }
}

/* The cap is seldom reached, so all labels were written; if it is, the file is written again. */
static struct merge_result finish_writing(struct merge *merge, struct merge_part *parts,
                                          size_t count)
{
    uint64_t most = merge->options->finish.pc_label_cap;
    struct merge_result result = {0};

    cap_choose(&merge->cap, most);
    if (merge->cap.kept < merge->cap.distinct) {
        pprof_end(merge->writer);
        merge->writer = NULL;
        buffer_truncate(&merge->file, 0);
        merge->again = true;
        take_parts(merge, parts, count);
    }
    finish_count_cap(&merge->origins.health, &merge->cap, most);
    result.health = finish_comments(merge->profile, &merge->origins.health);
    result.too_large = !pprof_end(merge->writer);
    return result;
}

struct merge_result merge_parts(struct merge_part *parts, size_t count,
                                const struct merge_options *options)
{
    struct merge merge = {.options = options, .profile = profile_create()};
    struct merge_result result = {0};

    profile_comment(merge.profile, COMMENT_RELEASE);
    take_parts(&merge, parts, count);
    if (merge.writer)
        result = finish_writing(&merge, parts, count);
    else
        result.health =
            finish_profile(merge.profile, &merge.origins.health, options->finish, &merge.file);
    result.file = merge.file;
    cap_release(&merge.cap);
    origins_release(&merge.origins);
    profile_destroy(merge.profile);
    return result;
}
