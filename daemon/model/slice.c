#include "daemon/model/slice.h"

#include "daemon/model/bulk.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct slice *slice_seal(const struct slice *contents)
{
    struct slice *slice = must_memdup(contents, 1, sizeof(*slice));
    struct row_list rows = contents->rows;

    row_list_coalesce(&rows);
    slice->holds = 1;
    slice->rows = (struct row_list){must_memdup(rows.rows, rows.count, sizeof(struct row)),
                                    rows.count, rows.count};
    for (size_t i = 0; i < rows.count; i++) {
        if (rows.rows[i].key.kind <= ROW_EXACT)
            slice->totals.executions += rows.rows[i].values[VALUE_EXECUTIONS];
        slice->totals.samples += rows.rows[i].values[VALUE_SAMPLES];
    }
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
    if (slice->file)
        state_dir_discard(slice->dir, slice_file(slice), slice->superseded);
    row_list_release(&slice->rows);
    free(slice);
}

bool slice_has_rows(const struct slice *slice)
{
    return slice->rows.count > 0 || slice->file;
}

bool slice_is_unsaved(const struct slice *slice)
{
    return slice->rows.count > 0 && slice->file_bytes == 0;
}

struct file_name slice_file(const struct slice *slice)
{
    return (struct file_name){FILE_SLICE, slice->file};
}

int slice_read(const struct slice *slice, struct row_list *rows)
{
    struct buffer records;

    if (slice->rows.count > 0 || !slice->file) {
        row_list_append(rows, slice->rows.rows, slice->rows.count);
        return 0;
    }

    int result = state_dir_read(slice->dir, slice_file(slice), &records);
    if (result == 0)
        result = bulk_read_rows(&records, rows);
    buffer_release(&records);
    return result;
}

static struct slice outline(const struct slice *first, const struct slice *last)
{
    return (struct slice){.epoch = first->epoch,
                          .start = first->start,
                          .end = last->end,
                          .lost = first->lost,
                          .pending = last->pending};
}

struct slice *slice_remains(const struct slice *slice, enum counter cause)
{
    struct slice rest = outline(slice, slice);

    rest.lost = true;
    memcpy(rest.counters, slice->counters, sizeof(rest.counters));
    rest.counters[cause] += slice_has_rows(slice);
    rest.counters[COUNTER_EXECUTIONS_DROPPED] += slice->totals.executions;
    rest.counters[COUNTER_SAMPLES_DROPPED] += slice->totals.samples;
    return slice_seal(&rest);
}

int slices_add_up(struct slice *const *parts, size_t count, struct slice **sum, size_t *failed)
{
    struct slice all = outline(parts[0], parts[count - 1]);
    size_t distinct = 0;

    for (size_t i = 0; i < count; i++) {
        int result = slice_read(parts[i], &all.rows);

        if (result < 0) {
            row_list_release(&all.rows);
            *failed = i;
            return result;
        }
        row_list_restrain(&all.rows, &distinct);
        counters_combine(all.counters, parts[i]->counters);
    }
    *sum = slice_seal(&all);
    return 0;
}
