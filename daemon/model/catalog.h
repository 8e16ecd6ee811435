/*
 * The names, functions, samplers, host frames, shapes and GPUs that one producer has defined. It
 * sends each once, and its later messages and our rows refer to them by number. A definition never
 * changes.
 */
#ifndef PCSAMP_DAEMON_MODEL_CATALOG_H
#define PCSAMP_DAEMON_MODEL_CATALOG_H

#include "daemon/model/rows.h"
#include "protocol/base/error.h"
#include "protocol/protocol.h"
#include "protocol/wire/metric.h"

struct function {
    bool defined;
    uint32_t name;
    uint32_t symbol;
    uint64_t checksum;
};

struct sampler {
    uint16_t device; /* or NO_DEVICE */
    uint32_t device_name;
    unsigned period_log2;
    uint32_t sm_count;
    uint32_t clock_khz;
    bool untraced; /* it ran in pauses of the trace */
    struct {
        enum metric_kind kind;
        uint32_t reason; /* a name, or NO_ID */
    } metrics[LIMIT_METRICS];
};

struct host_frame {
    uint32_t depth;  /* from 1; 0 if it is not defined */
    uint32_t parent; /* or 0 */
    enum host_kind kind;
    uint32_t name, file, build_id; /* names; a native frame's file is its module */
    uint64_t place;                /* a line, or an address in the module */
};

struct shape {
    bool defined;
    uint32_t kernel; /* a name; NO_ID if that kernel had all the shapes that it may */
    uint32_t fields[SHAPE_FIELDS];
};

struct gpu_model {
    bool defined;
    uint32_t name;
    uint32_t fields[GPU_FIELDS];
};

/* The arrays that rows index. Any thread may read a copy while the catalog lives. */
struct definitions {
    const char **names; /* each text once, whatever ids the producer gave it */
    struct function *functions;
    struct sampler **samplers;
    struct host_frame *frames;
    struct shape *shapes;
    struct gpu_model *gpus; /* by device */
    size_t name_count, function_count, sampler_count, frame_count, shape_count, gpu_count;
};

/* A zeroed struct is empty. */
struct catalog {
    struct definitions defined;
    size_t name_room;
    struct name *name_index;
    size_t name_bytes;
    uint32_t *wire_names; /* the name's number plus one, by the producer's id */
    size_t wire_name_count;
    uint8_t *kernel_shapes; /* how many each has, by its name's number */
    size_t kernel_room;
    size_t allocated; /* for names and samplers */
    uint64_t version; /* rises with each definition */
};

/* The number of a text, which is added if it is new. */
uint32_t catalog_intern(struct catalog *catalog, struct span text);

/* These return 0, or -EINVAL for an id that is taken or a limit that is passed. */
int catalog_define_name(struct catalog *catalog, uint32_t id, struct span text,
                        struct error *error);
int catalog_define_function(struct catalog *catalog, uint32_t id, const struct function *function,
                            struct error *error);
int catalog_define_sampler(struct catalog *catalog, uint32_t id, const struct sampler *sampler,
                           struct error *error);
int catalog_define_shape(struct catalog *catalog, uint32_t id, const struct shape *shape,
                         struct error *error);
int catalog_define_gpu(struct catalog *catalog, uint32_t device, const struct gpu_model *gpu,
                       struct error *error);

/* Works out its depth. Its parent must be defined. */
int catalog_define_frame(struct catalog *catalog, uint32_t id, struct host_frame frame,
                         struct error *error);

/* These take ids from the wire, and return NO_ID or NULL for what was never defined. */
uint32_t catalog_name(const struct catalog *catalog, int64_t id);
const struct function *catalog_function(const struct catalog *catalog, int64_t id);
const struct sampler *catalog_sampler(const struct catalog *catalog, uint32_t id);

static inline const struct host_frame *catalog_frame(const struct catalog *catalog, int64_t id)
{
    const struct definitions *defined = &catalog->defined;

    return (uint64_t)id < defined->frame_count && defined->frames[id].depth ? &defined->frames[id]
                                                                            : NULL;
}

static inline const struct shape *definitions_shape(const struct definitions *defined, int64_t id)
{
    return (uint64_t)id < defined->shape_count && defined->shapes[id].defined ? &defined->shapes[id]
                                                                              : NULL;
}

/* NULL if the producer has not told that device's limits. */
const struct gpu_model *definitions_gpu(const struct definitions *defined, size_t device);

size_t catalog_footprint(const struct catalog *catalog);
void catalog_release(struct catalog *catalog);

/* Whether everything that a row refers to is defined; a row read from a file may be damaged. */
bool definitions_cover(const struct definitions *defined, const struct row *row);
struct definitions definitions_copy(const struct definitions *definitions);
void definitions_release(struct definitions *definitions);

#endif
