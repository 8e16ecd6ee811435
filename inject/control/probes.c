#include "inject/control/probes.h"

#include "inject/cupti/sampler_probe.h"

static const int64_t ANSWER_WAIT_MAX = 100 * MILLISECOND;

void probes_run(struct attachment *attachment)
{
    struct hooks *hooks = attachment->hooks;
    struct sampling *sampling = &hooks->sampling;

    for (uint32_t device = 0; device < sampling->gpu_count; device++) {
        if (!sampling_needs_probe(sampling, device) || !leases_use(&hooks->leases, device))
            continue;
        if (exit_guard_enter(attachment->exit_guard)) {
            sampling_note_probe(sampling, device,
                                !leases_lock(&hooks->leases, device) ||
                                    sampler_probe_is_taken(&hooks->cupti, device));
            exit_guard_leave(attachment->exit_guard);
        }
        leases_stop_using(&hooks->leases, device);
    }
}

void probes_run_ahead(struct attachment *attachment)
{
    struct sampling *sampling = &attachment->hooks->sampling;
    int64_t deadline = clock_monotonic() + ANSWER_WAIT_MAX;

    while (!sampling_ask_ahead(sampling) && clock_monotonic() < deadline)
        thread_sleep(MILLISECOND);
    probes_run(attachment);
    /* It gives the leases back: a context that the job does not use must not keep one. */
    sampling_review(sampling);
}
