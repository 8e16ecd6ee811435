#include "daemon/report/projection.h"

#include "daemon/report/demangle.h"
#include "daemon/report/labels.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct projection {
    struct share *share;
    struct labels shared_labels;
    struct demangled *demangled;
    bool has_stack; /* rows come kernel by kernel, so one stack is remembered */
    uint32_t kernel;
    uint32_t stack[2];
};

static void build_stack(struct projection *projection, uint32_t kernel)
{
    struct profile *profile = projection->shared_labels.profile;

    projection->has_stack = true;
    projection->kernel = kernel;
    projection->stack[1] = profile_frame(profile, FRAME_LAUNCH_UNSAMPLED, FRAME_LAUNCH_UNSAMPLED);
    if (kernel == NO_ID) {
        projection->stack[0] = profile_frame(profile, FRAME_KERNEL_UNKNOWN, FRAME_KERNEL_UNKNOWN);
        return;
    }
    const char *mangled = projection->share->defined.names[kernel];
    char *name =
        must_asprintf(FRAME_KERNEL_PREFIX "%s]", demangle(&projection->demangled, mangled));
    projection->stack[0] = profile_frame(profile, name, mangled);
    free(name);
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

    if (facts.source.status == STATUS_RESOLVED)
        facts.source_function = demangle(&projection->demangled, facts.source.position.function);
    share->counters[COUNTER_LABELS_UNDECIDED] += labels_add_pc(labels, &facts);
    share->samplers_used[row->key.sampler] = true;
    count_pc(share, &facts, row->values[VALUE_SAMPLES]);
}

static void project_row(void *argument, const struct row *row, enum attribution attribution)
{
    struct projection *projection = argument;
    uint64_t *counters = projection->share->counters;
    struct labels labels = projection->shared_labels;

    if (!projection->has_stack || projection->kernel != row->key.kernel)
        build_stack(projection, row->key.kernel);
    labels_add_row(&labels, row);
    if (row_has_pc(row))
        add_pc(projection, &labels, row, attribution);

    struct profile_sample sample = {.stack = projection->stack,
                                    .depth = COUNT_OF(projection->stack),
                                    .labels = labels.items,
                                    .label_count = labels.count};
    memcpy(sample.values, row->values, sizeof(sample.values));
    profile_add(labels.profile, &sample);

    counters[projection->share->settings.trace ? COUNTER_TRACED_NS : COUNTER_ESTIMATED_NS] +=
        row->values[VALUE_NANOSECONDS];
    counters[COUNTER_SAMPLES_ATTRIBUTED] += row->values[VALUE_SAMPLES];
    counters[COUNTER_EXECUTIONS_ATTRIBUTED] += row->values[VALUE_EXECUTIONS];
    if (row->key.serialized == SERIALIZED_TRUE)
        counters[COUNTER_EXECUTIONS_SERIALIZED] += row->values[VALUE_EXECUTIONS];
}

void project_share(struct profile *profile, struct share *share, const struct tags *capture_tags)
{
    struct projection projection = {
        .share = share, .shared_labels = labels_for_share(profile, share, capture_tags)};

    attribute_share(share, project_row, &projection);
    demangle_release(&projection.demangled);
}
