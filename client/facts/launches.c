#include "client/facts/launches.h"

#include "client/facts/evidence.h"
#include "protocol/base/json.h"
#include "protocol/base/map.h"
#include "protocol/profile/facts/shapes.h"
#include "protocol/profile/stack.h"

#include <stdlib.h>

struct launches_entry {
    UT_hash_handle hh; /* by its frame's name */
    struct kernel_launches kernel;
    size_t shape_room;
    struct achieved_evidence evidence;
};

/* Several mangled names can have one frame name, and one can have several frames. */
struct kernel_id {
    UT_hash_handle hh;
    char text[FACT_ID_SIZE];
    struct launches_entry *entry;
};

static void read_gpus(struct launches *launches, const json_t *list)
{
    json_t *fact;
    size_t index;

    launches->gpu_count = json_array_size(list);
    launches->gpus = must_calloc(launches->gpu_count, sizeof(*launches->gpus));
    json_array_foreach (list, index, fact) {
        struct launch_gpu *gpu = &launches->gpus[index];

        gpu->id = json_text(fact, "id");
        gpu->name = json_text(fact, "name");
        gpu_fact_read(fact, gpu->fields);
        /* Each line of the bus carries two bits in a cycle. */
        gpu->peak_bytes_per_second =
            (uint64_t)gpu->fields[GPU_MEMORY_KHZ] * gpu->fields[GPU_MEMORY_BUS_BITS] * 1000 * 2 / 8;
    }
}

static const struct launch_gpu *find_gpu(const struct launches *launches, const char *id)
{
    for (size_t i = 0; i < launches->gpu_count; i++) {
        if (!strcmp(launches->gpus[i].id, id))
            return &launches->gpus[i];
    }
    return NULL;
}

static struct launches_entry *find_entry(const struct launches *launches, const char *frame_name)
{
    struct launches_entry *entry;

    HASH_FIND_STR(launches->kernels, frame_name, entry);
    return entry;
}

static struct launches_entry *add_kernel(struct launches *launches, struct kernel_id **ids,
                                         const char *frame_name, const char *mangled)
{
    struct launches_entry *entry = find_entry(launches, frame_name);
    char text[FACT_ID_SIZE];
    struct kernel_id *id;

    if (!entry) {
        entry = must_calloc(1, sizeof(*entry));
        HASH_ADD_KEYPTR(hh, launches->kernels, frame_name, strlen(frame_name), entry);
    }
    shape_fact_kernel_id(text, mangled);
    HASH_FIND_STR(*ids, text, id);
    if (!id) {
        id = must_calloc(1, sizeof(*id));
        memcpy(id->text, text, sizeof(text));
        id->entry = entry;
        HASH_ADD_STR(*ids, text, id);
    }
    return entry;
}

/* Returns the ids of the kernels that it has added. */
static struct kernel_id *read_samples(struct launches *launches, const struct profile *profile)
{
    struct launches_entry **by_frame = must_calloc(profile->frame_count, sizeof(*by_frame));
    struct launches_entry *entry = NULL;
    struct kernel_id *ids = NULL;

    for (size_t i = 0; i < profile->sample_count; i++) {
        if (!stack_repeats(profile, i)) {
            const struct profile_frame *frame =
                stack_split(profile, &profile->samples[i]).operation;
            const char *name = profile->strings[frame->name];
            struct launches_entry **known = &by_frame[frame - profile->frames];

            if (!*known && text_begins(name, FRAME_KERNEL_PREFIX))
                *known = add_kernel(launches, &ids, name, profile->strings[frame->system_name]);
            entry = *known;
        }
        if (entry)
            evidence_add_sample(&entry->evidence, profile, &profile->samples[i]);
    }
    free(by_frame);
    return ids;
}

static void add_shape(struct launches_entry *entry, const json_t *fact,
                      const struct launch_gpu *gpu)
{
    struct kernel_launches *kernel = &entry->kernel;
    struct kernel_shape shape = {.gpu = gpu,
                                 .runs = (uint64_t)json_amount(fact, "runs"),
                                 .ns = (uint64_t)json_amount(fact, "ns")};

    if (!shape_fact_read(fact, shape.fields)) {
        kernel->other_runs += shape.runs;
        kernel->other_ns += shape.ns;
        return;
    }
    shape.has_occupancy = gpu && occupancy_compute(&shape.occupancy, shape.fields, gpu->fields);
    kernel->shapes =
        must_grow(kernel->shapes, &entry->shape_room, kernel->shape_count + 1, sizeof(shape));
    kernel->shapes[kernel->shape_count++] = shape;
}

static int longest_first(const void *left, const void *right)
{
    const struct kernel_shape *a = left;
    const struct kernel_shape *b = right;

    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns)
                          : memcmp(a->fields, b->fields, sizeof(a->fields));
}

/* Without a trace a kernel has no shapes, but the profile may have only one model of GPU. */
static const struct launch_gpu *only_gpu(const struct launches *launches,
                                         const struct kernel_launches *kernel)
{
    if (!kernel->shapes)
        return launches->gpu_count == 1 ? launches->gpus : NULL;
    for (size_t i = 1; i < kernel->shape_count; i++) {
        if (kernel->shapes[i].gpu != kernel->shapes[0].gpu)
            return NULL;
    }
    return kernel->shapes[0].gpu;
}

void launches_build(struct launches *launches, const struct profile *profile,
                    const struct facts *facts)
{
    struct sampling sampling = sampling_read(facts);
    json_t *fact;
    size_t index;

    *launches = (struct launches){0};
    read_gpus(launches, facts->lists[FACT_GPU_LIMITS]);

    struct kernel_id *ids = read_samples(launches, profile);
    json_array_foreach (facts->lists[FACT_SHAPE], index, fact) {
        const char *text = json_text(fact, "kernel_id");
        struct kernel_id *id;

        HASH_FIND_STR(ids, text, id);
        if (id)
            add_shape(id->entry, fact, find_gpu(launches, json_text(fact, "gpu")));
    }
    MAP_DESTROY(ids, free);

    for (struct launches_entry *entry = launches->kernels; entry; entry = entry->hh.next) {
        struct kernel_launches *kernel = &entry->kernel;

        if (kernel->shapes)
            qsort(kernel->shapes, kernel->shape_count, sizeof(*kernel->shapes), longest_first);
        kernel->gpu = only_gpu(launches, kernel);
        kernel->sampled_untraced = entry->evidence.untraced > entry->evidence.samples / 2;
        if (evidence_complete(&entry->evidence, kernel, &sampling))
            kernel->achieved = achieved_infer(&entry->evidence);
    }
}

const struct kernel_launches *launches_find(const struct launches *launches, const char *frame_name)
{
    const struct launches_entry *entry = find_entry(launches, frame_name);

    return entry ? &entry->kernel : NULL;
}

static void destroy(struct launches_entry *entry)
{
    free(entry->kernel.shapes);
    free(entry);
}

void launches_release(struct launches *launches)
{
    MAP_DESTROY(launches->kernels, destroy);
    free(launches->gpus);
    *launches = (struct launches){0};
}
