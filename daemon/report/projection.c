#include "daemon/report/projection.h"

#include "daemon/report/cross_check.h"
#include "daemon/report/files.h"
#include "daemon/report/labels.h"
#include "daemon/report/shapes.h"
#include "daemon/report/skew.h"
#include "daemon/report/stacks.h"
#include "daemon/report/utilization.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    EARLY_DEVICES_MAX = 64
};

struct projection {
    struct snapshot *snapshot;
    struct process_report *report;
    enum layout layout;
    struct stacks stacks;
    struct caveats caveats;
    struct labels labels; /* of the last row, as far as they follow from `labelled` */
    uint32_t process_labels, group_labels; /* how many of them its process and its group share */
    struct row_key labelled;
    struct pc_facts facts;
    unsigned undecided;
};

static void note_file(struct process_report *report, const struct line_position *position)
{
    for (size_t i = report->file_count; i-- > 0;) {
        if (report->files[i].file == position->file &&
            report->files[i].file_size == position->file_size &&
            report->files[i].file_mtime == position->file_mtime)
            return;
    }
    report->files =
        must_grow(report->files, &report->file_room, report->file_count + 1, sizeof(*position));
    report->files[report->file_count++] = *position;
}

static void count_pc(struct process_report *report, const struct pc_facts *facts, uint64_t samples)
{
    static const enum counter by_attribution[] = {
        [ATTRIBUTION_EXACT] = COUNTER_SAMPLES_EXACT,
        [ATTRIBUTION_KERNEL] = COUNTER_SAMPLES_KERNEL,
        [ATTRIBUTION_KERNEL_AMBIGUOUS] = COUNTER_SAMPLES_KERNEL_AMBIGUOUS,
        [ATTRIBUTION_KERNEL_MULTIDEVICE] = COUNTER_SAMPLES_KERNEL_MULTIDEVICE,
    };
    static const enum counter by_status[] = {
        [STATUS_RESOLVED] = COUNTER_SAMPLES_RESOLVED,
        [STATUS_NO_LINEINFO] = COUNTER_SAMPLES_NO_LINEINFO,
        [STATUS_NO_MODULE] = COUNTER_SAMPLES_NO_MODULE,
        [STATUS_UNMAPPED] = COUNTER_SAMPLES_UNMAPPED,
    };

    if (facts->attribution != ATTRIBUTION_UNDECIDED)
        process_report_count(report, by_attribution[facts->attribution], samples, NULL);
    if (facts->source.status != STATUS_UNDECIDED)
        process_report_count(report, by_status[facts->source.status], samples,
                             facts->source.problem);
}

static void label_pc(struct projection *projection, const struct row *row,
                     enum attribution attribution)
{
    struct process_report *report = projection->report;
    const struct function *function = &report->defined.functions[row->key.function];
    struct pc_facts *facts = &projection->facts;

    *facts = (struct pc_facts){
        .attribution = attribution,
        .source = source_resolve(report, function, row->key.pc),
        .checksum = function->checksum,
        .pc = row->key.pc,
        .untraced = process_report_is_untraced(report, row),
    };
    if (facts->source.status == STATUS_RESOLVED) {
        facts->source_function =
            demangle(&projection->stacks.demangled, facts->source.position.function);
        note_file(report, &facts->source.position);
        note_file(report, &facts->source.site);
        files_id(facts->file_id, projection->snapshot, &facts->source.position);
        files_id(facts->site_id, projection->snapshot, &facts->source.site);
    }
    projection->undecided = labels_add_pc(&projection->labels, facts);
}

/* A group's rows follow each other, as do one PC's, which differ in stall reasons and stacks. */
static void label_row(struct projection *projection, const struct row *row,
                      enum attribution attribution)
{
    struct labels *labels = &projection->labels;
    const struct row_key *last = &projection->labelled;
    bool same_group = projection->group_labels > 0 &&
                      !memcmp(last, &row->key, offsetof(struct row_key, function)) &&
                      (row_has_pc(row) || last->reason == row->key.reason);

    if (same_group && !memcmp(last, &row->key, offsetof(struct row_key, reason)) &&
        (!row_has_pc(row) || projection->facts.attribution == attribution))
        return;
    projection->labelled = row->key;
    if (!same_group) {
        labels->count = projection->process_labels;
        labels_add_row(labels, row, caveats_find(&projection->caveats, &row->key));
        projection->group_labels = labels->count;
    }
    labels->count = projection->group_labels;
    if (row_has_pc(row))
        label_pc(projection, row, attribution);
}

/* Returns the label of its stall reason. */
static struct profile_label add_pc(struct projection *projection, const struct row *row)
{
    struct process_report *report = projection->report;

    report->counters[COUNTER_LABELS_UNDECIDED] += projection->undecided;
    report->samplers_used[row->key.sampler] = true;
    count_pc(report, &projection->facts, row->values[VALUE_SAMPLES]);
    return labels_stall(&projection->labels,
                        row->key.reason == NO_ID ? "" : report->defined.names[row->key.reason]);
}

static void count_row(struct process_report *report, const struct row *row)
{
    uint64_t *counters = report->counters;

    if (row_has_stack(row))
        counters[COUNTER_STACK_NS] += row->values[VALUE_NANOSECONDS];
    if (row->key.kind == ROW_TRANSFER) {
        counters[COUNTER_TRANSFERS] += row->values[VALUE_EXECUTIONS];
        counters[COUNTER_TRANSFER_NS] += row->values[VALUE_NANOSECONDS];
        return;
    }
    counters[report->settings.trace ? COUNTER_TRACED_NS : COUNTER_ESTIMATED_NS] +=
        row->values[VALUE_NANOSECONDS];
    counters[COUNTER_SAMPLES_ATTRIBUTED] += row->values[VALUE_SAMPLES];
    counters[COUNTER_EXECUTIONS_ATTRIBUTED] += row->values[VALUE_EXECUTIONS];
    if (row->key.serialized == SERIALIZED_TRUE)
        counters[COUNTER_EXECUTIONS_SERIALIZED] += row->values[VALUE_EXECUTIONS];
}

/* Drops a row that would overflow the totals: centuries of GPU time are bad timestamps. */
static bool spend(struct snapshot *snapshot, struct process_report *report, const struct row *row)
{
    struct tenant tenant = report->process->identity.tenant;
    unsigned __int128 sum = 0;

    for (size_t value = 0; value < ROW_VALUES; value++)
        sum += row->values[value];
    if (sum + ledger_get(&snapshot->spent, tenant) <= snapshot->value_budget) {
        ledger_add(&snapshot->spent, tenant, (uint64_t)sum);
        return true;
    }
    report->counters[COUNTER_BAD_TIMESTAMPS]++;
    if (row->key.kind <= ROW_EXACT)
        report->counters[COUNTER_EXECUTIONS_DROPPED] += row->values[VALUE_EXECUTIONS];
    report->counters[COUNTER_SAMPLES_DROPPED] += row->values[VALUE_SAMPLES];
    return false;
}

static void add_idle_sample(struct projection *projection, struct row row, enum value value,
                            uint64_t amount, uint64_t syncs)
{
    if (amount == 0 && syncs == 0)
        return;
    label_row(projection, &row, ATTRIBUTION_UNDECIDED);

    struct built_stack stack = stacks_build(&projection->stacks, &row, NULL);
    struct profile_sample sample = {.stack = stack.frames,
                                    .depth = stack.depth,
                                    .labels = projection->labels.items,
                                    .label_count = projection->labels.count};
    sample.values[value] = amount;
    sample.values[VALUE_SYNCS] = syncs;
    profile_append(projection->labels.profile, &sample);
}

/* What was taken back may have been charged before the span, and is then not there to take. */
static void project_idle(struct projection *projection, struct row row)
{
    uint64_t time = row.values[VALUE_NANOSECONDS] -
                    MIN(row.values[VALUE_NANOSECONDS], row.values[VALUE_REFUND]);
    uint64_t shut_down = MIN(time, row.values[VALUE_SHUT_DOWN]);

    if (row.key.kind == ROW_SYNC) {
        add_idle_sample(projection, row, VALUE_IDLE_AFTER_SYNC, time, row.values[VALUE_EXECUTIONS]);
        return;
    }
    projection->report->counters[COUNTER_IDLE_NS] += time;
    if (row.key.device != NO_DEVICE)
        process_report_device(projection->report, row.key.device)->idle += time;
    add_idle_sample(projection, row, VALUE_IDLE, time - shut_down, 0);
    row.key.reason = IDLE_SHUT_DOWN;
    add_idle_sample(projection, row, VALUE_IDLE, shut_down, 0);
}

/* Before a process's first work, all the GPUs that it went on to use were idle. */
static void place_early_idle(struct row_list *rows)
{
    struct row_list devices = {0};
    size_t count = rows->count;

    for (size_t i = 0; i < count; i++)
        row_list_append(&devices, &rows->rows[i], rows->rows[i].key.kind == ROW_BUSY);
    row_list_coalesce(&devices);
    for (size_t i = 0; i < count; i++) {
        struct row row = rows->rows[i];

        for (size_t at = 0; row.key.kind >= ROW_IDLE && rows->rows[i].key.device == NO_DEVICE &&
                            at < devices.count;
             at++) {
            row.key.device = devices.rows[devices.count - 1 - at].key.device;
            if (at + 1 == devices.count)
                rows->rows[i] = row;
            else if (row.key.kind == ROW_IDLE && at < EARLY_DEVICES_MAX)
                row_list_append(rows, &row, 1);
        }
    }
    row_list_release(&devices);
}

static void project_row(void *argument, const struct row *row, enum attribution attribution)
{
    struct projection *projection = argument;

    if (row->key.kind == ROW_BUSY) {
        process_report_device(projection->report, row->key.device)->busy +=
            row->values[VALUE_NANOSECONDS];
        return;
    }
    if (row->key.kind == ROW_NOTE || !spend(projection->snapshot, projection->report, row))
        return;
    if (row->key.kind == ROW_COLLECTIVES) {
        process_report_device(projection->report, row->key.device)->collectives_alone +=
            row->values[VALUE_NANOSECONDS];
        return;
    }
    if (row->key.kind >= ROW_IDLE) {
        project_idle(projection, *row);
        return;
    }
    label_row(projection, row, attribution);

    bool has_pc = row_has_pc(row);
    struct built_stack stack = stacks_build(
        &projection->stacks, row,
        has_pc && projection->layout == LAYOUT_SOURCE ? &projection->facts.source : NULL);
    struct profile_sample sample = {.stack = stack.frames,
                                    .depth = stack.depth,
                                    .labels = projection->labels.items,
                                    .label_count = projection->labels.count};
    if (has_pc)
        sample.last_label = add_pc(projection, row);
    memcpy(sample.values, row->values, sizeof(row->values));
    if (row->key.kind == ROW_TRANSFER) {
        sample.values[VALUE_COPIES] = row->values[VALUE_EXECUTIONS];
        sample.values[VALUE_EXECUTIONS] = 0;
    }
    profile_append(projection->labels.profile, &sample);
    count_row(projection->report, row);
}

void project_process(struct profile *profile, struct snapshot *snapshot,
                     struct process_report *report, enum layout layout)
{
    struct projection projection = {.snapshot = snapshot,
                                    .report = report,
                                    .labels = labels_for_process(profile, report),
                                    .layout = layout,
                                    .stacks = {.profile = profile, .report = report}};

    struct row_list rows = {0};

    projection.process_labels = projection.labels.count;
    process_report_read_rows(snapshot, report, &rows);
    shapes_set_aside(report, &rows);
    utilization_set_aside(report, &rows);
    place_early_idle(&rows);
    attribute_prepare(report, &rows);
    projection.caveats = cross_check(report, &rows, snapshot->running || snapshot->span.chosen);
    skew_choose_samples(report, &rows, &projection.caveats);
    attribute_process(report, rows, project_row, &projection);
    caveats_release(&projection.caveats);
    stacks_release(&projection.stacks);
}
