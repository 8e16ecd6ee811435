#include "inject/collect/progress.h"

#include "inject/log.h"

#include <stdlib.h>
#include <string.h>

void progress_account(struct collector *collector)
{
    struct progress *progress = &collector->progress;
    int64_t now = clock_monotonic();
    uint64_t span = (uint64_t)(now - progress->accounted);

    progress->accounted = now;
    /* A job that waits in cuInit has missed nothing. */
    if (!collector->order.collect || collector->attachment.at_birth)
        return;
    progress->times[TIME_SELECTED_NS] += span;
    if (collector->spell != SPELL_OPEN)
        return;
    progress->times[TIME_ATTACHED_NS] += span;
    if (collector->order.settings.tier == TIER_CONTINUOUS)
        progress->times[TIME_SAMPLED_NS] += (uint64_t)((double)span * collector->sampling.share);
}

void progress_post_times(struct collector *collector)
{
    struct progress *progress = &collector->progress;
    struct item *item = item_create(ITEM_TIMES, TIME_FIELDS, sizeof(uint64_t));

    progress_account(collector);
    progress->posted = progress->accounted;
    if (!item)
        return;
    pauses_take(&collector->pauses, progress->times);
    memcpy(item->data, progress->times, sizeof(progress->times));
    if (progress->times[TIME_SELECTED_NS] || progress->times[TIME_PAUSE_NS])
        inbox_post(&collector->inbox, item);
    else
        free(item);
    memset(progress->times, 0, sizeof(progress->times));
}

void progress_tick(struct collector *collector)
{
    if (clock_monotonic() >= collector->progress.posted + SECOND)
        progress_post_times(collector);
}

bool progress_post(struct inbox *inbox, const struct order *order, enum phase phase,
                   const char *note, bool cubins_missed)
{
    struct item *item = item_create(ITEM_STATE, 0, 0);

    if (!item)
        return false;
    item->state.order = order->number;
    item->state.serial = order->serial;
    item->state.phase = phase;
    item->state.note = note;
    item->state.cubins_missed = cubins_missed;
    inbox_post(inbox, item);
    return true;
}

static enum phase phase_of(const struct collector *collector)
{
    if (collector->spell == SPELL_OPEN)
        return PHASE_COLLECTING;
    if (collector->spell == SPELL_DUE)
        return PHASE_ATTACHING;
    if (!collector->attachment.subscribed)
        return PHASE_DORMANT;
    return collector->attachment.engaged ? PHASE_DETACHING : PHASE_STANDBY;
}

static const char *note_on(const struct collector *collector, enum phase phase)
{
    if (collector->retry.obstacle)
        return collector->retry.obstacle;
    if (collector->untrace.obstacle)
        return collector->untrace.obstacle;
    if (collector->spell == SPELL_FAILED)
        return "could not attach; the health report says why";
    if (collector->attachment.farewell_asked)
        return "finishes at the job's next CUDA call";
    return phase == PHASE_DORMANT && collector->attachment.residue ? collector->attachment.residue
                                                                   : "";
}

void progress_post_state(struct collector *collector)
{
    struct progress *progress = &collector->progress;
    enum phase phase = phase_of(collector);
    const char *note = note_on(collector, phase);
    bool cubins_missed = collector->graphs_used && !collector->modules.complete;

    if (progress->order == collector->order.number && progress->phase == phase &&
        progress->note == note && progress->cubins_missed == cubins_missed)
        return;
    /* Whoever sees the new state can rely on the pauses that led to it being reported. */
    if (progress->order == collector->order.number)
        progress_post_times(collector);
    if (!progress_post(&collector->inbox, &collector->order, phase, note, cubins_missed))
        return;
    if (note != progress->note && note[0])
        log_line("%s", note);
    progress->order = collector->order.number;
    progress->phase = phase;
    progress->note = note;
    progress->cubins_missed = cubins_missed;
}
