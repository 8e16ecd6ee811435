/* The 40 sampling metrics of an H100, by their indices there. */
#ifndef SIM_METRICS_H
#define SIM_METRICS_H

#include <stddef.h>
#include <stdint.h>

#define SIM_METRICS 40
#define SIM_METRIC_SAMPLE_COUNT 0
/* From here on, each stall reason is followed by its `_not_issued` subset. */
#define SIM_METRIC_FIRST_STALL 2

void sim_metric_name(uint32_t metric, char *name, size_t size);
/* Takes a short name such as `barrier`. Exits if there is no such reason. */
uint32_t sim_metric_of_stall(const char *stall);
/* The metric at this place in any list that CUPTI gives: they come in no order. */
uint32_t sim_metric_at(uint32_t place);

#endif
