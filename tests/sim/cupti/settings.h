/* One context's sampling attributes. The caller serializes. */
#ifndef SIM_SETTINGS_H
#define SIM_SETTINGS_H

#include <cupti_pcsampling.h>
#include <stdbool.h>

#define DEFAULT_PERIOD_LOG2 11

/* Zeroed, it holds CUPTI's defaults. */
struct settings {
    uint32_t period_log2;
    size_t hardware_buffer;
    size_t scratch_buffer;
    uint32_t sleep_ms;
    bool serialized;
    bool start_stop;
    uint64_t omitted_metrics; /* a bit for each */
    CUpti_PCSamplingData *buffer;
};

/* Both return the attribute's own status. */
CUptiResult settings_set(struct settings *settings, const CUpti_PCSamplingConfigurationInfo *info);
CUptiResult settings_get(const struct settings *settings, CUpti_PCSamplingConfigurationInfo *info);

#endif
