/* One context's samples that the client has not fetched, added up by PC. The caller serializes. */
#ifndef SIM_PENDING_H
#define SIM_PENDING_H

#include <cupti_pcsampling.h>

#include "tests/sim/driver/launch.h"

/* Zeroed, it is empty. */
struct pending {
    struct pc *pcs;
    uint64_t nonuser;
    uint64_t dropped;
};

/* Adds the samples of one execution. */
void pending_add(struct pending *pending, const struct sim_launch *launch, uint32_t correlation);
size_t pending_count(const struct pending *pending);
/* Whether the client has prepared this buffer to take a page. */
bool pending_fits(const CUpti_PCSamplingData *page);
/* Moves as many PCs as fit. `omitted_metrics` has a bit for each metric to leave out. */
void pending_take(struct pending *pending, CUpti_PCSamplingData *page, uint64_t omitted_metrics);
void pending_forget_module(struct pending *pending, const struct sim_module *module);
void pending_clear(struct pending *pending);

#endif
