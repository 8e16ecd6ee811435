#include "client/findings/symptoms.h"

#include "protocol/base/json.h"

#include <string.h>
#include <sys/param.h>

enum {
    SAMPLES_MIN = 1000,
    SELECTED_MIN = 200,
    /* Tracing adds these to each warp. They count as issued, and have no samples of their own. */
    PROLOGUE_INSTRUCTIONS = 8,
    SHARED_BYTES_PER_CYCLE = 128,
};

double symptoms_stall(const struct symptoms *symptoms, const char *reason)
{
    const struct tally *variant = symptoms->variant;

    for (const struct tally *part = variant ? variant->first_child : NULL; part;
         part = part->next_sibling) {
        if (part->key.kind == TALLY_STALL && !strcmp(part->key.name, reason))
            return (double)part->values[VALUE_SAMPLES] / (double)variant->values[VALUE_SAMPLES];
    }
    return 0;
}

double symptoms_caused(const struct symptoms *symptoms, unsigned classes)
{
    double share = 0;

    for (enum instruction_class class = 0; class < CLASS_COUNT; class ++)
        share += classes & 1U << class ? symptoms->caused[class] : 0;
    return share;
}

static int most_samples_first(const struct tally *a, const struct tally *b)
{
    return (a->values[VALUE_SAMPLES] < b->values[VALUE_SAMPLES]) -
           (a->values[VALUE_SAMPLES] > b->values[VALUE_SAMPLES]);
}

static const struct tally *main_variant(const struct tally *sampled)
{
    struct tally_list variants = tally_children(tally_only(sampled, TALLY_SAMPLED), TALLY_MODULE);

    tally_list_sort(&variants, most_samples_first);

    const struct tally *first = variants.count ? variants.items[0] : NULL;
    free(variants.items);
    return first && first->values[VALUE_SAMPLES] >= SAMPLES_MIN ? first : NULL;
}

/* Averages over the shapes' time: the warps of a scheduler, and how many it starts in a cycle. */
static bool weigh_warps(const struct kernel_launches *launches, double cycles_per_ns,
                        double *resident, double *started)
{
    double ns = 0;

    for (size_t i = 0; i < launches->shape_count; i++) {
        const struct kernel_shape *shape = &launches->shapes[i];
        const struct occupancy *occupancy = &shape->occupancy;

        if (!shape->has_occupancy || occupancy->grid_blocks == 0)
            continue;
        ns += (double)shape->ns;
        *resident += (double)shape->ns * occupancy->grid_warps;
        *started += (double)shape->runs * occupancy->grid_blocks * occupancy->warps /
                    occupancy->blocks / MIN(occupancy->grid_blocks, launches->gpu->fields[GPU_SMS]);
    }
    if (ns == 0)
        return false;
    *resident /= ns * SM_SCHEDULERS;
    *started /= ns * cycles_per_ns * SM_SCHEDULERS;
    return true;
}

static void infer_rates(struct symptoms *symptoms, const struct facts *facts)
{
    const unsigned global = 1U << CLASS_GLOBAL_LOAD | 1U << CLASS_GLOBAL_STORE;
    const struct launch_gpu *gpu = symptoms->launches->gpu;
    double selected = (double)stall_counts_of(&symptoms->sass.own, "selected");
    double cycles_per_ns =
        (double)json_amount(json_array_get(facts->lists[FACT_GPU], 0), "clock_mhz") / 1000;
    double resident = 0;
    double started = 0;
    double accesses = 0;

    if (!gpu || gpu->peak_bytes_per_second == 0 || selected < SELECTED_MIN || cycles_per_ns == 0 ||
        !weigh_warps(symptoms->launches, cycles_per_ns, &resident, &started))
        return;

    double prologue = symptoms->launches->sampled_untraced ? 0 : PROLOGUE_INSTRUCTIONS * started;
    double rate = MAX(symptoms->issuing / 2, symptoms->issuing - prologue);
    for (size_t i = 0; i < symptoms->sass.count; i++) {
        const struct instruction *instruction = &symptoms->sass.instructions[i];
        double per_cycle = rate * (double)stall_counts_of(&instruction->own, "selected") / selected;
        double bytes = SM_SCHEDULERS * per_cycle * WARP_THREADS;

        if (global & 1U << instruction->class) {
            accesses += per_cycle;
            symptoms->bandwidth += bytes * instruction->width * gpu->fields[GPU_SMS] *
                                   symptoms->sm_share * cycles_per_ns * 1e9 /
                                   (double)gpu->peak_bytes_per_second;
        } else if (instruction->class == CLASS_SHARED_LOAD ||
                   instruction->class == CLASS_SHARED_STORE) {
            symptoms->shared_use += bytes * MAX(instruction->width, 4) / SHARED_BYTES_PER_CYCLE;
        }
    }
    symptoms->access_cycles =
        accesses > 0 ? resident * symptoms_caused(symptoms, global) / accesses : 0;
    symptoms->has_rates = true;
}

static void read_code(struct symptoms *symptoms, struct draft *draft, const struct tally *sampled)
{
    struct sass *sass = &symptoms->sass;

    if (sass_load(sass, &draft->disassembler, draft->analysis, sampled, symptoms->variant->key.name,
                  &symptoms->why_no_code) < 0)
        return;
    if (sass->unplaced.samples > sass->own.samples / 4) {
        error_format(&symptoms->why_no_code, "too many of its samples are on no instruction");
        return;
    }
    symptoms->has_code = true;
    for (size_t i = 0; i < sass->count; i++)
        symptoms->caused[sass->instructions[i].class] +=
            (double)sass->instructions[i].caused.samples / (double)sass->own.samples;
    infer_rates(symptoms, &draft->input->facts);
}

/* No filter applies to shapes, so they may be those of processes that it has left out. */
static bool shapes_fit(const struct draft *draft, const struct kernel_launches *launches,
                       const struct tally *kernel)
{
    double ns = (double)launches->other_ns;

    for (size_t i = 0; i < launches->shape_count; i++)
        ns += (double)launches->shapes[i].ns;
    return draft->input->filtered_out == 0 ||
           (launches->shape_count == 1 && launches->other_runs == 0) ||
           ns <= 1.05 * (double)kernel->values[VALUE_NANOSECONDS];
}

static double sm_share_of(const struct kernel_launches *launches)
{
    double covered = 0;
    double ns = 0;

    for (size_t i = 0; i < launches->shape_count; i++) {
        const struct kernel_shape *shape = &launches->shapes[i];

        if (!shape->has_occupancy || shape->occupancy.grid_blocks == 0)
            continue;
        ns += (double)shape->ns;
        covered +=
            (double)shape->ns * MIN(1, shape->occupancy.grid_blocks / shape->gpu->fields[GPU_SMS]);
    }
    return ns > 0 ? covered / ns : 0;
}

void symptoms_gather(struct symptoms *symptoms, struct draft *draft, const struct tally *kernel)
{
    const struct kernel_launches *launches = launches_find(&draft->launches, kernel->key.name);
    const struct tally *sampled = draft_sampled(draft, kernel);

    *symptoms = (struct symptoms){
        .kernel = kernel,
        .shapeless.gpu = launches ? launches->gpu : NULL,
        .overlapping = draft->overlapping,
        .variant = sampled && draft_has_lines(sampled) ? main_variant(sampled) : NULL,
        .dram = kernel_use(&draft->input->facts, kernel, GAUGE_DRAM),
        .tensor = kernel_use(&draft->input->facts, kernel, GAUGE_TENSOR),
    };
    symptoms->launches =
        launches && shapes_fit(draft, launches, kernel) ? launches : &symptoms->shapeless;
    symptoms->sm_share = sm_share_of(symptoms->launches);
    if (!symptoms->variant)
        return;
    symptoms->issuing = 1 - (double)symptoms->variant->values[VALUE_NOT_ISSUED] /
                                (double)symptoms->variant->values[VALUE_SAMPLES];
    read_code(symptoms, draft, sampled);
}

void symptoms_release(struct symptoms *symptoms)
{
    sass_release(&symptoms->sass);
}
