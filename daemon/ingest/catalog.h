/* What one producer has defined: names, functions and samplers. Definitions never change. */
#ifndef PCSAMP_CATALOG_H
#define PCSAMP_CATALOG_H

#include "daemon/store/rows.h"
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
    struct {
        enum metric_kind kind;
        uint32_t reason; /* a name, or NO_ID */
    } metrics[LIMIT_METRICS];
};

/* The arrays that rows point into. A copy stays valid, on any thread, while the catalog lives. */
struct definitions {
    const char **names; /* each text once, whatever ids the producer gave it */
    struct function *functions;
    struct sampler **samplers;
    size_t name_count, function_count, sampler_count;
};

/* A zeroed struct is empty. */
struct catalog {
    struct definitions defined;
    size_t name_room;
    struct name *name_index;
    size_t name_bytes;
    uint32_t *wire_names; /* the name's number plus one, by the producer's id */
    size_t wire_name_count;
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

/* These take ids from the wire, and return NO_ID or NULL for what was never defined. */
uint32_t catalog_name(const struct catalog *catalog, int64_t id);
const struct function *catalog_function(const struct catalog *catalog, int64_t id);
const struct sampler *catalog_sampler(const struct catalog *catalog, uint32_t id);
void catalog_release(struct catalog *catalog);

struct definitions definitions_copy(const struct definitions *definitions);
void definitions_release(struct definitions *definitions);

#endif
