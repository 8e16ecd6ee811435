#include "protocol/profile/merge/merge.h"

#include "protocol/base/json.h"
#include "protocol/base/memory.h"
#include "protocol/health/sum.h"
#include "protocol/profile/fleet/fleet.h"
#include "protocol/profile/merge/origin.h"
#include "protocol/profile/pprof.h"

#include <pthread.h>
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

struct reading {
    const struct merge_options *options;
    struct merge_part *part;
    struct profile *profile;
    pthread_t thread;
    bool aside; /* on that thread */
};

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

/* It touches only its own part, so that it can run beside the merge of the one before. */
static void *read_part(void *argument)
{
    struct reading *reading = argument;
    const struct merge_options *options = reading->options;
    struct merge_part *part = reading->part;
    struct error error;

    reading->profile = part->error ? NULL : pprof_read(&part->file, &error);
    if (!reading->profile) {
        part->error = part->error ? part->error : must_strdup(error.text);
        return NULL;
    }
    origin_rename(part, reading->profile);
    if (options->finish.layout == LAYOUT_FLEET)
        fleet_reshape(reading->profile);
    else
        fleet_restore(reading->profile);
    if (options->prepare)
        options->prepare(reading->profile, options->argument);
    return NULL;
}

static void begin_reading(struct reading *reading, const struct merge_options *options,
                          struct merge_part *part)
{
    *reading = (struct reading){.options = options, .part = part};
    reading->aside = pthread_create(&reading->thread, NULL, read_part, reading) == 0;
}

/* NULL if the part is missing. */
static struct profile *end_reading(struct reading *reading)
{
    if (reading->aside)
        pthread_join(reading->thread, NULL);
    else
        read_part(reading);
    return reading->profile;
}

/* False if the part is left out. */
static bool account_for(struct merge *merge, struct merge_part *part, const struct profile *profile)
{
    if (profile && !add_totals(merge, profile))
        part->error = must_strdup("its values would take a total past 2^63; merge fewer profiles");
    if (part->error)
        merge_part_report(&merge->origins.health, part, NULL);
    else
        origins_add(&merge->origins, merge->profile, part, profile);
    return !part->error;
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

    health_add(&merge->origins.health, COUNTER_ENTRIES_FOLDED, fleet_fold(profile, &interim_limits),
               NULL, NULL);
}

static void take_parts(struct merge *merge, struct merge_part *parts, size_t count)
{
    struct reading reading;

    begin_reading(&reading, merge->options, parts);
    for (size_t i = 0; i < count; i++) {
        struct profile *profile = end_reading(&reading);

        if (i + 1 < count)
            begin_reading(&reading, merge->options, &parts[i + 1]);
        if (merge->again ? profile != NULL : account_for(merge, &parts[i], profile)) {
            profile_adopt(merge->profile, profile);
            make_room(merge);
        }
        profile_destroy(profile);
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
