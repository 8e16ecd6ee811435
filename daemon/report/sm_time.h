#ifndef PCSAMP_DAEMON_REPORT_SM_TIME_H
#define PCSAMP_DAEMON_REPORT_SM_TIME_H

#include "daemon/report/snapshot.h"

/* Estimates a row's time from its samples: each busy SM gives one in every sampling period. */
static inline uint64_t sm_time(const struct process_report *report, const struct row *row)
{
    const struct sampler *sampler = report->defined.samplers[row->key.sampler];
    uint64_t cycles_per_ms = (uint64_t)sampler->clock_khz * sampler->sm_count;
    unsigned __int128 cycles = (unsigned __int128)row->values[VALUE_SAMPLES]
                               << sampler->period_log2;

    return cycles_per_ms ? (uint64_t)(cycles * 1000000 / cycles_per_ms) : 0;
}

#endif
