#include "daemon/report/snapshot.h"

#include "daemon/ingest/reconnect.h"
#include "protocol/base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

static int compare_modules(const void *left, const void *right)
{
    const struct module *a = left;
    const struct module *b = right;

    return (a->checksum > b->checksum) - (a->checksum < b->checksum);
}

static void take_modules(struct share *share, const struct bindings *bindings)
{
    share->module_count = bindings->count;
    share->modules = must_calloc(bindings->count, sizeof(*share->modules));
    for (size_t i = 0; i < bindings->count; i++) {
        const struct binding *binding = &bindings->items[i];
        const char *problem = binding_problem(binding);
        struct module *module = &share->modules[i];

        module->checksum = binding->checksum;
        if (problem) {
            module->problem = must_strdup(problem);
            continue;
        }
        cubin_pin(binding->cubin);
        module->cubin = binding->cubin;
        module->table = binding->cubin->table;
    }
    qsort(share->modules, share->module_count, sizeof(*share->modules), compare_modules);
}

static void note_missing(struct snapshot *snapshot, int64_t start, int64_t end)
{
    gaps_append(&snapshot->missing, (struct gap){.start = start, .end = end});
}

/* For a view that begins after this slice of the share's. Troubles last. */
static void begin_after(uint64_t *counters, const struct slice *slice)
{
    counters[COUNTER_EXECUTIONS_RECEIVED] = slice->pending.executions;
    counters[COUNTER_SAMPLES_RECEIVED] = counters[COUNTER_SAMPLES_TAKEN] = slice->pending.samples;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (counter_info[counter].source == SOURCE_TROUBLE)
            counters[counter] += slice->counters[counter];
    }
}

/* For a view that ends before the member does, with that much in the join. */
static void end_early(uint64_t *counters, struct amounts pending)
{
    static const enum counter at_the_end[] = {
        COUNTER_PAUSES,
        COUNTER_PAUSE_NS,
        COUNTER_LONGEST_PAUSE_NS,
        COUNTER_NOT_FLUSHED,
        COUNTER_OUTLIVED_RUN,
        COUNTER_ATTACH_PENDING,
        COUNTER_EXECUTIONS_DROPPED,
        COUNTER_SAMPLES_DROPPED,
    };

    for (size_t i = 0; i < COUNT_OF(at_the_end); i++)
        counters[at_the_end[i]] = 0;
    counters[COUNTER_EXECUTIONS_PENDING] = pending.executions;
    counters[COUNTER_SAMPLES_PENDING] = pending.samples;
}

static void take_slice(struct snapshot *snapshot, struct share *share, struct slice *slice)
{
    share->slices[share->slice_count++] = slice_hold(slice);
    snapshot->counters[COUNTER_STATE_UNWRITABLE] += snapshot->unwritable && slice_is_unsaved(slice);
    if (slice->lost) {
        note_missing(snapshot, slice->start, slice->end);
    } else {
        snapshot->span.first = MIN(snapshot->span.first, slice->start);
        snapshot->span.last = MAX(snapshot->span.last, slice->end);
    }
}

static void take_slices(struct snapshot *snapshot, struct share *share, const struct view *view,
                        const struct member *member)
{
    const struct history *history = &member->process->history;
    struct amounts pending = {share->counters[COUNTER_EXECUTIONS_RECEIVED],
                              share->counters[COUNTER_SAMPLES_RECEIVED]};

    share->slices = must_calloc(history->count, sizeof(*share->slices));
    for (size_t i = 0; i < history->count; i++) {
        struct slice *slice = history->slices[i];

        if (!member_owns(member, slice))
            continue;
        if (view_overlaps(view, slice->start, slice->end)) {
            take_slice(snapshot, share, slice);
        } else if (share->slice_count == 0 && slice->start < view->until) {
            begin_after(share->counters, slice);
        } else {
            end_early(share->counters, pending);
            continue;
        }
        pending = slice->pending;
    }
    for (size_t i = 0; i < share->slice_count; i++)
        counters_combine(share->counters, share->slices[i]->counters);
}

static void take_data(struct snapshot *snapshot, struct share *share, const struct view *view,
                      const struct member *member)
{
    const struct process *process = member->process;

    share->tags = tags_copy(&member->tags);
    share->owns_definitions = process->producer != NULL;
    share->defined = share->owns_definitions ? definitions_copy(&process->catalog.defined)
                                             : process->catalog.defined;
    share->cubins_missed = member_missed_cubins(member);
    share->samplers_used = must_calloc(share->defined.sampler_count, sizeof(bool));
    if (member_is_open(member)) {
        share->counters[COUNTER_ATTACH_PENDING] = process_is_attaching(process);
        share->counters[COUNTER_EXECUTIONS_PENDING] = process->join.kernel_count;
        share->counters[COUNTER_SAMPLES_PENDING] = process->join.sample_count;
    }
    take_modules(share, &process->bindings);
    take_slices(snapshot, share, view, member);
}

static void take_share(struct snapshot *snapshot, const struct view *view,
                       const struct member *member)
{
    struct share *share = &snapshot->shares[snapshot->share_count++];
    char *const *details = member_details(member);

    share->process = process_hold(member->process);
    share->collected = member->collected;
    share->settings = member->settings;
    memcpy(share->counters, member->counters, sizeof(share->counters));
    if (member->collected)
        take_data(snapshot, share, view, member);
    if (member->gave_way) {
        int64_t from = MAX(member->began, snapshot->span.since);
        int64_t to = MIN(member->ended, snapshot->span.until);

        share->counters[COUNTER_GAVE_WAY_NS] = (uint64_t)MAX(0, to - from);
        note_missing(snapshot, from, to);
    }
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const char *detail = counter == member->refusal ? member->reason : details[counter];

        /* The audit may yet conclude that a lease was never granted. */
        if (detail && (share->counters[counter] > 0 || counter == COUNTER_LEASE_DENIED))
            share->details[counter] = must_strdup(detail);
    }
}

static void link_shares(struct snapshot *snapshot)
{
    struct latest {
        UT_hash_handle hh;
        uint64_t key;
        struct share *share;
    } *latests = NULL;

    for (size_t i = 0; i < snapshot->share_count; i++) {
        struct share *share = &snapshot->shares[i];
        uint64_t key = reconnect_key(share->process);
        struct latest *latest;

        HASH_FIND(hh, latests, &key, sizeof(key), latest);
        if (latest) {
            latest->share->later = share;
            share->earlier = latest->share;
            share->resumes = latest->share->collected || latest->share->resumes;
        } else {
            latest = must_calloc(1, sizeof(*latest));
            latest->key = key;
            HASH_ADD(hh, latests, key, sizeof(key), latest);
        }
        latest->share = share;
    }
    MAP_DESTROY(latests, free);
}

static void take_gap(struct snapshot *snapshot, const struct gap *gap)
{
    static const enum counter causes[GAP_KINDS] = {
        [GAP_PAUSED] = COUNTER_COUNT,           [GAP_KILLED] = COUNTER_DAEMON_KILLED,
        [GAP_EXPIRED] = COUNTER_SLICES_EVICTED, [GAP_EVICTED] = COUNTER_SLICES_EVICTED,
        [GAP_DAMAGED] = COUNTER_STATE_DAMAGED,  [GAP_REFUSED] = COUNTER_CONNECTIONS_REFUSED,
    };
    uint64_t *counters = snapshot->counters;

    if (causes[gap->kind] != COUNTER_COUNT)
        counters[causes[gap->kind]] += gap->count;
    counters[COUNTER_EXECUTIONS_RECEIVED] += gap->lost.executions;
    counters[COUNTER_EXECUTIONS_DROPPED] += gap->lost.executions;
    counters[COUNTER_SAMPLES_RECEIVED] += gap->lost.samples;
    counters[COUNTER_SAMPLES_DROPPED] += gap->lost.samples;
    if (gap->kind != GAP_REFUSED)
        note_missing(snapshot, gap->start, gap->end);
}

/* Returns when the capture ended, or else the time now. */
static int64_t take_span(struct snapshot *snapshot, const struct view *view, int64_t now)
{
    const struct capture *capture = view->capture;
    int64_t end = capture->replayed   ? capture->wall_start + capture->duration
                  : snapshot->running ? now
                                      : capture->wall_stop;
    int64_t since = view_start(view);
    int64_t until =
        view->until == INT64_MAX && end > since ? end : MAX(since, MIN(view->until, now));

    snapshot->span = (struct health_span){
        .chosen = view->chosen, .since = since, .until = until, .first = since, .last = until};
    note_missing(snapshot, 0, capture->wall_start);
    note_missing(snapshot, end, INT64_MAX);
    for (const struct gap *gap = capture->gaps.items;
         gap && gap < capture->gaps.items + capture->gaps.count; gap++) {
        if (capture_shows(capture, view->caller, gap->uid) &&
            view_overlaps(view, gap->start, gap->end))
            take_gap(snapshot, gap);
        if (capture->launched && !capture->replayed &&
            (gap->kind == GAP_PAUSED || gap->kind == GAP_KILLED))
            snapshot->counters[COUNTER_RUN_CUT_SHORT] = 1;
    }
    return end;
}

struct snapshot *snapshot_take(const struct view *view, int64_t now, const char *unwritable)
{
    const struct capture *capture = view->capture;
    struct snapshot *snapshot = must_calloc(1, sizeof(*snapshot));
    const struct member *member;

    *snapshot = (struct snapshot){
        .name = must_strdup(capture->name),
        .tier = capture->terms.tier,
        .running = capture->state != CAPTURE_STOPPED,
        .replayed = capture->replayed,
        .capture_start = capture->wall_start,
        .viewer = view->caller.reaches_all ? -1 : (int64_t)view->caller.uid,
        .wall_start = capture->wall_start,
        .duration = capture_duration(capture),
        .counters[COUNTER_LEFT_OUT] = capture->turned_away,
        .allowance = INT64_MAX / (capture->member_counts.count + 1),
        .unwritable = unwritable ? must_strdup(unwritable) : NULL,
        .shares = must_calloc(capture->member_counts.total, sizeof(struct share)),
    };
    int64_t end = take_span(snapshot, view, now);
    DL_FOREACH (capture->members, member) {
        if (view_includes(view, member))
            take_share(snapshot, view, member);
    }
    link_shares(snapshot);
    if (view->chosen) {
        snapshot->wall_start = MAX(snapshot->span.first, capture->wall_start);
        snapshot->duration = MAX(0, MIN(snapshot->span.last, end) - snapshot->wall_start);
    } else {
        snapshot->span.first = snapshot->span.since;
        snapshot->span.last = snapshot->span.until;
    }
    return snapshot;
}

static int read_slice(const struct share *share, const struct slice *slice, struct row_list *rows)
{
    size_t before = rows->count;
    int result = slice_read(slice, rows);

    for (size_t i = before; result == 0 && i < rows->count; i++) {
        if (!definitions_cover(&share->defined, &rows->rows[i])) {
            rows->count = before;
            result = -EBADMSG;
        }
    }
    return result;
}

void share_read_rows(struct snapshot *snapshot, struct share *share, struct row_list *rows)
{
    char name[STATE_NAME_SIZE];
    struct error detail;
    size_t distinct = 0;

    for (size_t i = 0; i < share->slice_count; i++) {
        const struct slice *slice = share->slices[i];
        int result = read_slice(share, slice, rows);

        row_list_restrain(rows, &distinct);
        if (result == 0)
            continue;
        error_format(&detail, "%s%s%s", file_name_text(name, slice_file(slice)),
                     result == -EBADMSG ? "" : ": ", result == -EBADMSG ? "" : uv_strerror(result));
        share_count(share, COUNTER_STATE_DAMAGED, 1, detail.text);
        share->counters[COUNTER_EXECUTIONS_DROPPED] += slice->totals.executions;
        share->counters[COUNTER_SAMPLES_DROPPED] += slice->totals.samples;
        note_missing(snapshot, slice->start, slice->end);
    }
}

static void release_share(struct share *share)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        free(share->details[i]);
    for (size_t i = 0; i < share->slice_count; i++)
        slice_drop(share->slices[i]);
    for (size_t i = 0; i < share->module_count; i++) {
        if (share->modules[i].cubin)
            cubin_unpin(share->modules[i].cubin);
        free(share->modules[i].problem);
    }
    free(share->samplers_used);
    row_list_release(&share->busy);
    free(share->files);
    free(share->slices);
    free(share->modules);
    if (share->owns_definitions)
        definitions_release(&share->defined);
    tags_release(&share->tags);
    process_drop(share->process);
}

void snapshot_destroy(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->share_count; i++)
        release_share(&snapshot->shares[i]);
    free(snapshot->shares);
    gaps_release(&snapshot->missing);
    ledger_release(&snapshot->spent);
    json_decref(snapshot->shared_names);
    free(snapshot->unwritable);
    free(snapshot->name);
    free(snapshot);
}

const struct module *share_module(const struct share *share, uint64_t checksum)
{
    return bsearch(&(struct module){.checksum = checksum}, share->modules, share->module_count,
                   sizeof(*share->modules), compare_modules);
}

void share_count(struct share *share, enum counter counter, uint64_t amount, const char *detail)
{
    share->counters[counter] += amount;
    if (amount > 0 && detail && !share->details[counter])
        share->details[counter] = must_strdup(detail);
}
