/*
 * CUPTI's time in the job, from its initialization to cuptiFinalize. Each function reports what
 * fails. For the collector's thread, which has brought the job to rest, except where said.
 */
#ifndef PCSAMP_INJECT_CONTROL_ATTACH_H
#define PCSAMP_INJECT_CONTROL_ATTACH_H

#include "inject/control/budget.h"
#include "inject/control/exit_guard.h"
#include "inject/hooks/hooks.h"
#include "inject/loader/huge_pages.h"

struct attachment {
    struct hooks *hooks;
    const struct environment *environment;
    struct exit_guard *exit_guard;
    struct budget budget;
    bool loaded;
    bool has_nvperf; /* CUPTI's sampling library is loaded too */
    struct huge_pages nvperf_data;
    CUpti_SubscriberHandle subscriber;
    struct settings settings; /* while there is a subscriber */
    bool cannot_switch;       /* the trace, in this period */
    const char *remains;      /* why CUPTI could not be finalized, for people; or "" */
};

/* Beside the running job: decides whether to attach, and loads CUPTI. */
int attach_prepare(struct attachment *attachment, const struct settings *settings, bool in_cuinit);
/* Whether the gate can hold the job. */
int attach_check_gate(const struct hooks *hooks, struct error *error);
/* Whether the job would bear a new initialization of CUPTI. */
int attach_check_past(const struct hooks *hooks, struct error *error);
/* Whether the loaded CUPTI can give the samples that the settings ask for. */
bool attach_samples(const struct attachment *attachment, const struct settings *settings);
/* Initializes CUPTI, and traces if the settings say so. `in_cuinit` is inside cuInit. */
int attach_begin(struct attachment *attachment, const struct settings *settings, bool in_cuinit);
/* Disables the samplers and the trace, and finalizes CUPTI where that is safe. */
void attach_end(struct attachment *attachment);
/* At any time: CUPTI has finalized itself after a fatal error. */
void attach_forget(struct attachment *attachment);
/* Traces, after an attach without. No sampler may be enabled. If it fails, the attach has ended. */
int attach_resume_trace(struct attachment *attachment);

#endif
