#include "client/findings/groups.h"

#include "client/analysis/copies.h"
#include "protocol/base/clock.h"

#include <string.h>
#include <sys/param.h>

enum {
    FIRST_WITH_TF32 = 8, /* major compute capability */
};

/* A launch takes the CPU about as long, and a kernel spends most of it starting and ending. */
static const uint64_t SHORT = 4 * MICROSECOND;

struct group {
    struct finding_words words;
    /* How much of a KERNEL node's time is in the group. */
    uint64_t (*time_of)(const struct draft *draft, const struct tally *node);
    const char *basis; /* a sentence on how that is known */
    double share_min;  /* of the whole */
};

static uint64_t time_if(const struct tally *kernel, bool holds)
{
    return holds ? kernel->values[VALUE_NANOSECONDS] : 0;
}

static bool names(const struct tally *kernel, const char *part)
{
    return strstr(kernel->key.name, part) != NULL;
}

static uint64_t in_fp32_products(const struct draft *draft, const struct tally *kernel)
{
    const struct kernel_launches *launches = launches_find(&draft->launches, kernel->key.name);
    bool has_tf32 =
        launches && launches->gpu && launches->gpu->fields[GPU_MAJOR] >= FIRST_WITH_TF32;

    return time_if(kernel,
                   has_tf32 && (names(kernel, "_sgemm_") || names(kernel, "_scudnn_") ||
                                (names(kernel, "_f32f32_f32f32_") && names(kernel, "_ffma"))));
}

static uint64_t in_layout_changes(const struct draft *draft, const struct tally *kernel)
{
    (void)draft;
    return time_if(kernel, names(kernel, "nchwToNhwc") || names(kernel, "nhwcToNchw"));
}

/* Adam's steps, by the functors that only its unfused form uses, or shares with few others. */
static uint64_t in_unfused_optimizer(const struct draft *draft, const struct tally *kernel)
{
    bool has_adam = false;

    for (size_t i = 0; names(kernel, "multi_tensor_apply") && i < draft->kernels.count; i++)
        has_adam |= names(draft->kernels.items[i], "multi_tensor_apply") &&
                    names(draft->kernels.items[i], "LerpFunctor");
    return time_if(kernel, has_adam && !names(kernel, "Fused") && !names(kernel, "LpNorm"));
}

static uint64_t in_eager_operations(const struct draft *draft, const struct tally *kernel)
{
    (void)draft;
    return time_if(kernel, names(kernel, "at::native::") && (names(kernel, "elementwise_kernel") ||
                                                             names(kernel, "reduce_kernel")));
}

static uint64_t in_short_kernels(const struct draft *draft, const struct tally *kernel)
{
    (void)draft;
    return time_if(kernel,
                   kernel->values[VALUE_NANOSECONDS] / SHORT < kernel->values[VALUE_EXECUTIONS] &&
                       !draft_is_collective(kernel));
}

static uint64_t in_pageable_copies(const struct draft *draft, const struct tally *copy)
{
    (void)draft;
    return tally_time_of(copy, TALLY_MEMORY, MEMORY_PAGEABLE);
}

/* Its time may be all that is missing. */
static uint64_t in_doubt(const struct draft *draft, const struct tally *kernel)
{
    return caveats_of(&draft->caveats, kernel->key.name) &
                   (1U << CAVEAT_TIME_MISSING | 1U << CAVEAT_SAMPLES_MISSING)
               ? MAX(1, kernel->values[VALUE_NANOSECONDS])
               : 0;
}

static uint64_t in_unsampled(const struct draft *draft, const struct tally *kernel)
{
    return time_if(kernel, !draft->input->facts.tiers[TIER_CONTINUOUS] &&
                               !draft->input->facts.tiers[TIER_SERIALIZED] &&
                               !draft_is_collective(kernel));
}

static uint64_t in_libraries(const struct draft *draft, const struct tally *kernel)
{
    const struct tally *sampled = draft_sampled(draft, kernel);

    return time_if(kernel, sampled && !draft_has_lines(sampled) && !draft_is_collective(kernel));
}

static const char BY_NAME[] = "What they do is inferred from their names.";

static const struct group kernel_groups[] = {
    {{"fp32-products", FINDING_CAUSE, "Matrix products in FP32 leave the tensor cores unused",
      "Allow TF32, as with torch.set_float32_matmul_precision(\"high\"), or use bfloat16. Both "
      "lower the precision, so check the results.",
      "top --by op"},
     in_fp32_products,
     BY_NAME,
     0.05},
    {{"layout", FINDING_CAUSE, "Convolutions convert their tensors' layout back and forth",
      "Keep the model and its input in channels-last layout, as with "
      ".to(memory_format=torch.channels_last).",
      "top --by module"},
     in_layout_changes,
     BY_NAME,
     0.03},
    {{"optimizer", FINDING_CAUSE, "The optimizer passes over the parameters many times",
      "Use its fused form, as with torch.optim.AdamW(..., fused=True).", "top --by module"},
     in_unfused_optimizer,
     BY_NAME,
     0.03},
    {{"unfused", FINDING_CAUSE, "Elementwise operations and reductions each pass over memory",
      "Fuse them, as torch.compile does.", "top --by op"},
     in_eager_operations,
     BY_NAME,
     0.1},
    {{"short-kernels", FINDING_CAUSE, "Kernels are too short to use the GPU",
      "Fuse them, or give each more work, as with larger batches.", "top --by host"},
     in_short_kernels,
     "Their runs take less than 4 us on average.",
     0.1},
};
static const struct group pageable = {
    {"pageable", FINDING_CAUSE, "Copies go through pageable host memory",
     "Pin that memory, as with pin_memory=True or cudaMallocHost, and copy asynchronously.",
     "top --by host"},
    in_pageable_copies,
    "The driver stages them, and the calling thread waits.",
    0.02};
static const struct group doubtful = {
    {"in-doubt", FINDING_UNKNOWN, "Kernels lack a part of their time or of their samples",
     "The anomalies of the health report say which, and how to capture it.", "health"},
    in_doubt,
    "The other findings leave it out.",
    0};
static const struct group rest[] = {
    {{"not-sampled", FINDING_UNKNOWN, "Kernels have no PC samples",
      "For kernels of your own, capture with -t continuous, and build them with -lineinfo.", "top"},
     in_unsampled,
     "The tier was off.",
     0.05},
    {{"no-lines", FINDING_UNKNOWN, "Kernels have no line information, as in libraries",
      "Build any of your own with -lineinfo. A library's get faster with less work: smaller types, "
      "fewer calls, or another algorithm.",
      "top --by module"},
     in_libraries,
     "Their instructions are not examined.",
     0.05},
};

static void find(struct draft *draft, const struct group *group, const struct tally_list *nodes)
{
    json_t *finding = finding_create(&group->words);
    const struct tally *largest = NULL;
    uint64_t ns = 0;
    size_t count = 0;
    char time[24];

    for (size_t i = 0; i < nodes->count; i++) {
        const struct tally *node = nodes->items[i];
        uint64_t its = draft->about[node->index] ? 0 : group->time_of(draft, node);

        if (its == 0)
            continue;
        draft->about[node->index] = finding;
        largest = largest ? largest : node;
        ns += its;
        count++;
    }
    if (!largest || (double)ns < group->share_min * draft->whole_ns) {
        for (size_t i = 0; i < nodes->count; i++) {
            if (draft->about[nodes->items[i]->index] == finding)
                draft->about[nodes->items[i]->index] = NULL;
        }
        json_decref(finding);
        return;
    }
    if (group->words.kind == FINDING_CAUSE || group == &doubtful)
        finding_set_stake(finding, (double)ns);
    draft_place_at(draft, finding, largest);
    if (count > 1)
        finding_add_evidence(finding, "This is the largest of %zu, which take %s.", count,
                             text_duration(time, ns));
    else if (ns > 1)
        finding_add_evidence(finding, "It takes %s.", text_duration(time, ns));
    finding_add_evidence(finding, "%s", group->basis);
    json_array_append_new(draft->list, finding);
}

void groups_find(struct draft *draft)
{
    find(draft, &doubtful, &draft->kernels);
    for (size_t i = 0; i < COUNT_OF(kernel_groups); i++)
        find(draft, &kernel_groups[i], &draft->kernels);
    find(draft, &pageable, &draft->copies);
}

void groups_find_rest(struct draft *draft)
{
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        find(draft, &rest[i], &draft->kernels);
}
