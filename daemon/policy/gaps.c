#include "daemon/policy/gaps.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    GAPS_WANTED_MAX = 1024
};

/* A library that was refused asks again after a minute. */
static const int64_t REFUSALS_APART = 90 * SECOND;
static const int64_t JOINED_MAX = 3600 * SECOND;

void gaps_append(struct gaps *gaps, struct gap gap)
{
    gaps->items = must_grow(gaps->items, &gaps->room, gaps->count + 1, sizeof(gap));
    gaps->items[gaps->count++] = gap;
}

static bool are_close(const struct gap *old, const struct gap *new)
{
    int64_t apart = MAX(old->start, new->start) - MIN(old->end, new->end);

    if (new->kind == GAP_EXPIRED)
        return true;
    return new->end - old->start < JOINED_MAX &&
           ((new->kind == GAP_EVICTED &&apart <= 0) ||
            (new->kind == GAP_REFUSED &&apart < REFUSALS_APART));
}

static void join(struct gap *gap, const struct gap *other)
{
    gap->start = MIN(gap->start, other->start);
    gap->end = MAX(gap->end, other->end);
    gap->count += other->count;
    gap->lost.executions += other->lost.executions;
    gap->lost.samples += other->lost.samples;
}

void gaps_add(struct gaps *gaps, struct gap gap)
{
    struct gap *oldest = NULL;
    struct gap *second = NULL;
    struct gap *latest = NULL;

    for (size_t i = 0; i < gaps->count; i++) {
        if (gaps->items[i].kind != gap.kind || gaps->items[i].uid != gap.uid)
            continue;
        latest = &gaps->items[i];
        second = second || !oldest ? second : latest;
        oldest = oldest ? oldest : latest;
    }
    if (latest && are_close(latest, &gap)) {
        join(latest, &gap);
        return;
    }
    if (second && gaps->count >= GAPS_WANTED_MAX) {
        join(oldest, second);
        memmove(second, second + 1, (size_t)(gaps->items + --gaps->count - second) * sizeof(gap));
    }
    gaps_append(gaps, gap);
}

void gaps_expire(struct gaps *gaps, int64_t horizon)
{
    struct gaps old = *gaps;

    *gaps = (struct gaps){0};
    for (size_t i = 0; i < old.count; i++) {
        struct gap gap = old.items[i];

        if (gap.end > horizon)
            gaps_append(gaps, gap);
        else if (gap.kind != GAP_REFUSED)
            gaps_add(gaps, (struct gap){GAP_EXPIRED, gap.uid, gap.start, gap.end,
                                        .count = gap.kind == GAP_EVICTED || gap.kind == GAP_EXPIRED
                                                     ? gap.count
                                                     : 0});
    }
    gaps_release(&old);
}

static int compare_starts(const void *left, const void *right)
{
    const struct gap *a = left;
    const struct gap *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

int64_t gaps_leave(struct gaps *gaps, int64_t since, int64_t until)
{
    int64_t left = 0;

    if (gaps->count > 0)
        qsort(gaps->items, gaps->count, sizeof(*gaps->items), compare_starts);
    for (size_t i = 0; i < gaps->count; i++) {
        left += MAX(0, MIN(gaps->items[i].start, until) - since);
        since = MAX(since, gaps->items[i].end);
    }
    return left + MAX(0, until - since);
}

void gaps_release(struct gaps *gaps)
{
    free(gaps->items);
    *gaps = (struct gaps){0};
}
