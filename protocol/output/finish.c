#include "protocol/output/finish.h"

#include "protocol/profile/facts/write.h"
#include "protocol/profile/fleet/fleet.h"
#include "protocol/profile/pprof.h"

#include <inttypes.h>

enum {
    HELD_MAX = 250000 /* samples */
};

static void count_cap(struct health *health, const struct cap *cap, uint64_t max)
{
    struct error detail;

    error_format(&detail, "the profile has %" PRIu64 " distinct offsets", cap->distinct);
    health->pc_label_cap = max;
    health->entries[COUNTER_PC_LABELS].value = cap->kept;
    health_add(health, COUNTER_PC_LABELS_SUPPRESSED, cap->suppressed, NULL, detail.text);
}

static void pass_on(struct finish *finish)
{
    if (finish->again)
        cap_apply(&finish->cap, finish->profile);
    else
        cap_tally(&finish->cap, finish->profile);
    if (finish->file && !finish->writer)
        finish->writer = pprof_begin(finish->profile, finish->file);
    if (finish->file)
        pprof_put_samples(finish->writer);
    profile_clear(finish->profile);
}

static void fold(struct finish *finish, const struct fleet_limits *limits)
{
    finish->folded += fleet_fold(finish->profile, limits);
}

void finish_make_room(struct finish *finish)
{
    /* Far above the final ones, so that folding on the way hardly changes what is kept. */
    static const struct fleet_limits interim = {20000, 32 << 20, HELD_MAX / 2, 128 << 20};
    struct profile *profile = finish->profile;

    if (!finish->passing) {
        if (profile->sample_count <= HELD_MAX)
            return;
        profile_coalesce(profile);
        if (profile->sample_count <= HELD_MAX / 2)
            return;
    }
    finish->passing = finish->options.layout != LAYOUT_FLEET;
    if (finish->passing)
        pass_on(finish);
    else
        fold(finish, &interim);
}

bool finish_needs_them_again(struct finish *finish)
{
    if (!finish->passing || finish->again)
        return false;
    cap_choose(&finish->cap, finish->options.pc_label_cap);
    finish->again = finish->cap.kept < finish->cap.distinct;
    if (finish->again && finish->file) {
        pprof_end(finish->writer);
        finish->writer = NULL;
        buffer_truncate(finish->file, 0);
    }
    return finish->again;
}

void finish_restart(struct finish *finish)
{
    if (finish->writer) {
        pprof_end(finish->writer);
        buffer_truncate(finish->file, 0);
    }
    cap_release(&finish->cap);
    profile_clear(finish->profile);
    *finish = (struct finish){.profile = finish->profile,
                              .health = finish->health,
                              .facts = finish->facts,
                              .options = finish->options,
                              .file = finish->file};
}

json_t *finish_end(struct finish *finish)
{
    bool fleet = finish->options.layout == LAYOUT_FLEET;

    if (fleet) {
        profile_coalesce(finish->profile);
        fold(finish, &fleet_limits);
    } else if (!finish->passing) {
        finish->cap = cap_pc_labels(finish->profile, finish->options.pc_label_cap);
    }
    health_add(finish->health, COUNTER_ENTRIES_FOLDED, finish->folded, NULL, NULL);
    count_cap(finish->health, &finish->cap, finish->options.pc_label_cap);
    cap_release(&finish->cap);

    json_t *document = health_json(finish->health);
    if (!finish->file)
        return document;
    facts_write(finish->profile, finish->facts, finish->health, document,
                fleet ? FLEET_COMMENT_BYTES_MAX : SIZE_MAX);
    if (finish->writer)
        finish->too_large = !pprof_end(finish->writer);
    else if (fleet)
        fleet_write(finish->profile, finish->file);
    else
        pprof_write(finish->profile, finish->file);
    return document;
}
