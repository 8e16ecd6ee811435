#include "inject/control/progress.h"

#include "inject/util/log.h"
#include "protocol/base/clock.h"

#include <stdlib.h>
#include <string.h>

static void book(struct progress *progress)
{
    int64_t now = clock_monotonic();
    uint64_t span = (uint64_t)(now - progress->accounted);

    progress->accounted = now;
    if (!progress->selected)
        return;
    progress->times[TIME_SELECTED_NS] += span;
    if (!progress->attached)
        return;
    progress->times[TIME_ATTACHED_NS] += span;
    progress->times[TIME_UNTRACED_NS] += progress->untraced ? span : 0;
    progress->times[TIME_SAMPLED_NS] += (uint64_t)((double)span * progress->sampled);
}

void progress_account(struct progress *progress, bool selected, bool attached, bool untraced,
                      double sampled)
{
    book(progress);
    progress->selected = selected;
    progress->attached = attached;
    progress->untraced = untraced;
    progress->sampled = sampled;
}

void progress_post_times(struct progress *progress)
{
    struct item *item = item_create(ITEM_TIMES, TIME_FIELDS, sizeof(uint64_t));

    book(progress);
    progress->posted = progress->accounted;
    if (!item)
        return;
    pauses_take(progress->pauses, progress->times);
    progress->paused += (int64_t)progress->times[TIME_PAUSE_NS];
    memcpy(item->data, progress->times, sizeof(progress->times));
    if (progress->times[TIME_SELECTED_NS] || progress->times[TIME_PAUSE_NS])
        queue_post(progress->queue, item);
    else
        free(item);
    memset(progress->times, 0, sizeof(progress->times));
}

void progress_tick(struct progress *progress)
{
    if (clock_monotonic() >= progress->posted + SECOND)
        progress_post_times(progress);
}

bool progress_post(struct queue *queue, const struct command *command, enum phase phase,
                   const char *note)
{
    struct item *item = item_create(ITEM_STATE, 0, 0);

    if (!item)
        return false;
    item->state.command = command->number;
    item->state.serial = command->serial;
    item->state.phase = phase;
    item->state.note = note;
    queue_post(queue, item);
    return true;
}

void progress_post_state(struct progress *progress, const struct command *command, enum phase phase,
                         const char *note)
{
    if (progress->command == command->number && progress->phase == phase && progress->note == note)
        return;
    /* Whoever sees the new state can rely on the pauses that led to it being reported. */
    if (progress->command == command->number)
        progress_post_times(progress);
    if (!progress_post(progress->queue, command, phase, note))
        return;
    if (note != progress->note && note[0])
        log_line("%s", note);
    progress->command = command->number;
    progress->phase = phase;
    progress->note = note;
}
