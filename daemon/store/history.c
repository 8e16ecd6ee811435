#include "daemon/store/history.h"

#include "protocol/base/map.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLICES_WANTED_MOST = 16
};

struct open_row {
    UT_hash_handle hh;
    struct row row;
};

/* Takes the rows over. */
static struct slice *slice_create(const struct slice *contents)
{
    struct slice *slice = must_memdup(contents, 1, sizeof(*slice));
    struct row_list rows = contents->rows;

    row_list_coalesce(&rows);
    slice->holds = 1;
    slice->rows = (struct row_list){must_memdup(rows.rows, rows.count, sizeof(struct row)),
                                    rows.count, rows.count};
    row_list_release(&rows);
    return slice;
}

struct slice *slice_hold(struct slice *slice)
{
    slice->holds++;
    return slice;
}

void slice_drop(struct slice *slice)
{
    if (--slice->holds > 0)
        return;
    row_list_release(&slice->rows);
    free(slice);
}

void history_add(struct history *history, const struct row *row)
{
    struct open_row *open;

    HASH_FIND(hh, history->open_rows, &row->key, sizeof(row->key), open);
    if (!open) {
        open = must_calloc(1, sizeof(*open));
        open->row.key = row->key;
        HASH_ADD(hh, history->open_rows, row.key, sizeof(row->key), open);
    }
    for (size_t value = 0; value < VALUE_COUNT; value++)
        open->row.values[value] += row->values[value];
}

static void merge_with_next(struct history *history, size_t index)
{
    struct slice **pair = &history->slices[index];
    struct slice sum = {.epoch = pair[1]->epoch, .sealed = pair[1]->sealed};

    for (size_t i = 0; i < 2; i++) {
        row_list_append(&sum.rows, pair[i]->rows.rows, pair[i]->rows.count);
        for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
            sum.counters[counter] += pair[i]->counters[counter];
        slice_drop(pair[i]);
    }
    pair[0] = slice_create(&sum);
    history->count--;
    memmove(&pair[1], &pair[2], (history->count - index - 1) * sizeof(*pair));
}

static void compact(struct history *history)
{
    for (size_t i = 0; history->count > SLICES_WANTED_MOST && i + 1 < history->count;) {
        if (history->slices[i]->epoch == history->slices[i + 1]->epoch)
            merge_with_next(history, i);
        else
            i++;
    }
}

void history_cut(struct history *history, int64_t now)
{
    static const uint64_t nothing[COUNTER_COUNT];
    struct slice contents = {.epoch = history->epoch, .sealed = now};

    if (!history->open_rows && !memcmp(history->counters, nothing, sizeof(nothing)))
        return;
    for (const struct open_row *open = history->open_rows; open; open = open->hh.next)
        row_list_append(&contents.rows, &open->row, 1);
    MAP_DESTROY(history->open_rows, free);
    memcpy(contents.counters, history->counters, sizeof(nothing));
    memset(history->counters, 0, sizeof(nothing));

    history->slices =
        must_grow(history->slices, &history->room, history->count + 1, sizeof(*history->slices));
    history->slices[history->count++] = slice_create(&contents);
    compact(history);
}

uint64_t history_next_epoch(struct history *history, int64_t now)
{
    history_cut(history, now);
    return ++history->epoch;
}

void history_forget_before(struct history *history, uint64_t epoch)
{
    size_t old = 0;

    while (old < history->count && history->slices[old]->epoch < epoch)
        slice_drop(history->slices[old++]);
    history->count -= old;
    if (old > 0)
        memmove(history->slices, history->slices + old, history->count * sizeof(*history->slices));
}

size_t history_bytes(const struct history *history)
{
    size_t rows = 0;

    for (size_t i = 0; i < history->count; i++)
        rows += history->slices[i]->rows.count;
    return rows * sizeof(struct row);
}

static struct slice **oldest_with_rows(const struct history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        if (history->slices[i]->rows.count > 0)
            return &history->slices[i];
    }
    return NULL;
}

int64_t history_oldest(const struct history *history)
{
    struct slice **oldest = oldest_with_rows(history);

    return oldest ? (*oldest)->sealed : INT64_MAX;
}

size_t history_evict(struct history *history)
{
    struct slice **oldest = oldest_with_rows(history);

    if (!oldest)
        return 0;
    struct slice rest = **oldest;
    size_t freed = rest.rows.count * sizeof(struct row);

    rest.counters[COUNTER_SLICES_EVICTED]++;
    for (const struct row *row = rest.rows.rows; row < rest.rows.rows + rest.rows.count; row++) {
        if (row->key.kind != ROW_TRANSFER)
            rest.counters[COUNTER_EXECUTIONS_DROPPED] += row->values[VALUE_EXECUTIONS];
    }
    rest.counters[COUNTER_SAMPLES_DROPPED] += row_list_total(&rest.rows, VALUE_SAMPLES);
    rest.rows = (struct row_list){0};
    slice_drop(*oldest);
    *oldest = slice_create(&rest);
    return freed;
}

void history_release(struct history *history)
{
    MAP_DESTROY(history->open_rows, free);
    for (size_t i = 0; i < history->count; i++)
        slice_drop(history->slices[i]);
    free(history->slices);
    *history = (struct history){0};
}
