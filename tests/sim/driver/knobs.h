/* The SIM_* variables. README.md says what each does. */
#ifndef SIM_KNOBS_H
#define SIM_KNOBS_H

#include <stdbool.h>
#include <stdint.h>

enum sim_blackwell {
    BLACKWELL_NO,
    BLACKWELL_FAILING,
    BLACKWELL_SILENT,
};

struct sim_knobs {
    const char *ledger;
    const char *state_dir;
    enum sim_blackwell blackwell;
    bool no_stall_reasons;
    bool samples_lag;
    bool mig;
    bool build_graphs;
    bool foreign_clock;
    uint32_t nameless_reads;
    uint32_t refused_attribute;
    uint32_t failing_call;
    int failing_code;
    uint32_t cupti_version;
    uint32_t first_correlation;
    uint64_t free_bytes;
    uint64_t control_ns;
    uint64_t decode_ns;
    uint64_t first_launch_ns;
    uint64_t first_checksum_ns;
    uint64_t patience_ns;
};

const struct sim_knobs *sim_knobs(void);
/* Runs when the driver loads. A unit test may call it again, before any thread runs. */
void sim_knobs_read(void);

#endif
