#include "daemon/report/projection.h"

#include "daemon/report/labels.h"
#include "daemon/report/stacks.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct projection {
    struct share *share;
    struct labels shared_labels;
    enum layout layout;
    struct stacks stacks;
};

static void note_file(struct share *share, const struct line_position *position)
{
    for (size_t i = share->file_count; i-- > 0;) {
        if (share->files[i].file == position->file &&
            share->files[i].file_size == position->file_size &&
            share->files[i].file_mtime == position->file_mtime)
            return;
    }
    share->files =
        must_grow(share->files, &share->file_room, share->file_count + 1, sizeof(*position));
    share->files[share->file_count++] = *position;
}

static void count_pc(struct share *share, const struct pc_facts *facts, uint64_t samples)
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
        share_count(share, by_attribution[facts->attribution], samples, NULL);
    if (facts->source.status != STATUS_UNDECIDED)
        share_count(share, by_status[facts->source.status], samples, facts->source.problem);
}

static void add_pc(struct projection *projection, struct labels *labels, const struct row *row,
                   enum attribution attribution)
{
    struct share *share = projection->share;
    const struct function *function = &share->defined.functions[row->key.function];
    struct pc_facts facts = {
        .attribution = attribution,
        .source = source_resolve(share, function, row->key.pc),
        .stall = row->key.reason == NO_ID ? NULL : share->defined.names[row->key.reason],
        .checksum = function->checksum,
        .pc = row->key.pc,
    };

    stacks_build(&projection->stacks, row,
                 projection->layout == LAYOUT_SOURCE ? &facts.source : NULL);
    if (facts.source.status == STATUS_RESOLVED) {
        facts.source_function =
            demangle(&projection->stacks.demangled, facts.source.position.function);
        note_file(share, &facts.source.position);
        note_file(share, &facts.source.site);
    }
    share->counters[COUNTER_LABELS_UNDECIDED] += labels_add_pc(labels, &facts);
    share->samplers_used[row->key.sampler] = true;
    count_pc(share, &facts, row->values[VALUE_SAMPLES]);
}

static void count_row(struct share *share, const struct row *row)
{
    uint64_t *counters = share->counters;

    if (row_has_stack(row))
        counters[COUNTER_STACK_NS] += row->values[VALUE_NANOSECONDS];
    if (row->key.kind == ROW_TRANSFER) {
        counters[COUNTER_TRANSFERS] += row->values[VALUE_EXECUTIONS];
        counters[COUNTER_TRANSFER_NS] += row->values[VALUE_NANOSECONDS];
        return;
    }
    counters[share->settings.trace ? COUNTER_TRACED_NS : COUNTER_ESTIMATED_NS] +=
        row->values[VALUE_NANOSECONDS];
    counters[COUNTER_SAMPLES_ATTRIBUTED] += row->values[VALUE_SAMPLES];
    counters[COUNTER_EXECUTIONS_ATTRIBUTED] += row->values[VALUE_EXECUTIONS];
    if (row->key.serialized == SERIALIZED_TRUE)
        counters[COUNTER_EXECUTIONS_SERIALIZED] += row->values[VALUE_EXECUTIONS];
}

static void project_row(void *argument, const struct row *row, enum attribution attribution)
{
    struct projection *projection = argument;
    struct labels labels = projection->shared_labels;

    if (row->key.kind == ROW_BUSY) {
        row_list_append(&projection->share->busy, row, 1);
        return;
    }
    labels_add_row(&labels, row);
    if (row_has_pc(row))
        add_pc(projection, &labels, row, attribution);
    else
        stacks_build(&projection->stacks, row, NULL);

    struct profile_sample sample = {.stack = projection->stacks.frames,
                                    .depth = (uint32_t)projection->stacks.depth,
                                    .labels = labels.items,
                                    .label_count = labels.count};
    memcpy(sample.values, row->values, sizeof(sample.values));
    if (row->key.kind == ROW_TRANSFER)
        sample.values[VALUE_EXECUTIONS] = 0;
    profile_add(labels.profile, &sample);
    count_row(projection->share, row);
}

void project_share(struct profile *profile, struct share *share, const struct tags *capture_tags,
                   enum layout layout)
{
    struct projection projection = {.share = share,
                                    .shared_labels = labels_for_share(profile, share, capture_tags),
                                    .layout = layout,
                                    .stacks = {.profile = profile, .share = share}};

    attribute_share(share, project_row, &projection);
    stacks_release(&projection.stacks);
}
