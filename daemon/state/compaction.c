/* Adds up old neighbouring slices into longer ones, which are then saved like new slices. */
#include "daemon/state/archive.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    RUNS_MAX = 1024,    /* in one round */
    ROWS_MAX = 1 << 20, /* likewise, but for the run that passes it */
    CROWDED = 1024,     /* slices of a process; then young ones are added up too */
};

/*
 * Slices older than `age` merge to `width`, both in slice times. At 10 s, that is days after 8
 * days, hours after a day, 10 min after 2 h, and minutes after 15 min.
 */
static const struct {
    int64_t age, width;
} stages[] = {{69120, 8640}, {8640, 360}, {720, 60}, {90, 6}};

/* Neighbours to be added up. All of it is held. */
struct run {
    struct process *process;
    struct slice **parts;
    size_t count;
    struct slice *sum;
    int result;
    size_t failed;
};

struct round {
    uv_work_t work;
    struct archive *archive;
    struct run runs[RUNS_MAX];
    size_t count;
};

/* The end of the stretch of the wall clock that a slice is now to be merged into, or 0. */
static int64_t stretch_of(const struct retention *retention, const struct history *history,
                          size_t index, int64_t now)
{
    const struct slice *slice = history->slices[index];
    int64_t unit = (int64_t)retention->slice_ms * MILLISECOND;

    if (slice->lost && slice->end <= retention_horizon(retention, now))
        return 1;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        int64_t width = stages[i].width * unit;
        int64_t end = (slice->start / width + 1) * width;
        bool crowded = i + 1 == COUNT_OF(stages) && history->count > CROWDED;

        if (end + (crowded ? 0 : stages[i].age * unit) <= now)
            return end;
    }
    return 0;
}

static void plan(struct round *round, struct process *process, int64_t now)
{
    const struct retention *retention = round->archive->retention;
    const struct history *history = &process->history;

    for (size_t first = 0, last; first < history->count && round->count < RUNS_MAX;
         first = last + 1) {
        int64_t stretch = stretch_of(retention, history, first, now);

        for (last = first; stretch &&
                           history_continues(history, last, round->archive->registry->pins,
                                             process->identity.tenant.uid) &&
                           stretch_of(retention, history, last + 1, now) == stretch;)
            last++;
        if (last == first)
            continue;

        struct run *run = &round->runs[round->count++];
        run->process = process_hold(process);
        run->count = last - first + 1;
        run->parts = must_memdup(&history->slices[first], run->count, sizeof(*run->parts));
        for (size_t i = 0; i < run->count; i++)
            slice_hold(run->parts[i]);
    }
}

static void add_up(uv_work_t *work)
{
    struct round *round = work->data;
    size_t rows = 0;

    for (struct run *run = round->runs; run < round->runs + round->count && rows < ROWS_MAX;
         run++) {
        run->result = slices_add_up(run->parts, run->count, &run->sum, &run->failed);
        rows += run->sum ? run->sum->rows.count : 0;
    }
}

/* The run's index now, or `history->count` if retention has changed it meanwhile. */
static size_t find_run(const struct history *history, const struct run *run)
{
    for (size_t first = 0; first + run->count <= history->count; first++) {
        if (!memcmp(&history->slices[first], run->parts, run->count * sizeof(*run->parts)))
            return first;
    }
    return history->count;
}

static void apply(struct run *run)
{
    struct history *history = &run->process->history;
    size_t first = find_run(history, run);

    if (first < history->count && run->sum) {
        for (size_t i = 0; i < run->count; i++)
            run->parts[i]->superseded = true;
        history_replace(history, first, run->count, slice_hold(run->sum));
    } else if (first < history->count && run->result == -EBADMSG) {
        struct slice *damaged = run->parts[run->failed];

        state_dir_set_aside(damaged->dir, slice_file(damaged));
        history_replace(history, first + run->failed, 1,
                        slice_remains(damaged, COUNTER_STATE_DAMAGED));
    }
    if (run->sum)
        slice_drop(run->sum);
    for (size_t i = 0; i < run->count; i++)
        slice_drop(run->parts[i]);
    free(run->parts);
    process_drop(run->process);
}

static void on_added_up(uv_work_t *work, int status)
{
    struct round *round = work->data;

    (void)status;
    for (size_t i = 0; i < round->count; i++)
        apply(&round->runs[i]);
    round->archive->compacting = false;
    archive_save(round->archive);
    free(round);
}

void archive_compact(struct archive *archive)
{
    int64_t now = clock_wall();
    struct process *process;

    if (!archive->opened || archive->compacting || archive->failure)
        return;

    struct round *round = must_calloc(1, sizeof(*round));
    round->work.data = round;
    round->archive = archive;
    DL_FOREACH (archive->registry->processes, process)
        plan(round, process, now);
    archive->compacting = round->count > 0;
    if (archive->compacting)
        uv_queue_work(archive->loop, &round->work, add_up, on_added_up);
    else
        free(round);
}
