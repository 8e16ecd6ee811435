/*
 * Decides which context gets each GPU's one PC sampler, and holds the daemon's lease for it. The
 * first context to launch gets it: a second sampler on the same GPU would break both. The contexts'
 * lock guards all of it, and only the collector's thread calls, except where said.
 */
#ifndef PCSAMP_INJECT_HOOKS_SAMPLING_H
#define PCSAMP_INJECT_HOOKS_SAMPLING_H

#include "inject/cupti/sampler.h"
#include "inject/hooks/contexts.h"
#include "inject/hooks/gate.h"
#include "inject/link/leases.h"

#include <stdatomic.h>

/* What is due, as bits. */
enum change {
    /* In a context that has not launched since the attach; no launch may be under way. */
    CHANGE_ENABLE_UNUSED = 1 << 0,
    CHANGE_ENABLE = 1 << 1, /* this and the next need an idle GPU */
    CHANGE_DISABLE = 1 << 2,
    CHANGE_PROBE = 1 << 3, /* beside an enable: it must come first, and needs nothing of the job */
    CHANGE_ANY = CHANGE_ENABLE_UNUSED | CHANGE_ENABLE | CHANGE_DISABLE,
};

struct gpu {
    bool identified;
    uint8_t uuid[GPU_UUID_SIZE];
    struct sampler *sampler;
    struct context *context; /* the sampler's */
    uint64_t launches_seen;
    int64_t last_launch;
    unsigned silent_ticks;
    int64_t free_until;  /* its hardware counts as free, after a probe or our own sampler */
    int64_t taken_until; /* or as taken outside the daemon */
    bool was_taken;      /* at the last probe */

    /* What has been learnt under the daemon's present command. */
    bool refused;
    bool untuned;
    unsigned overflows;
};

struct sampling {
    const struct cupti *cupti;
    struct queue *queue;
    struct contexts *contexts;
    struct gate *gate;
    struct leases *leases;
    struct settings settings;
    atomic_int enabled; /* samplers */
    atomic_int live;    /* of those, the ones whose samples are wanted */
    double share;       /* of the GPUs that have work, those that are sampled */
    bool everywhere;    /* every GPU that has launched is sampled, and there is one */
    _Atomic enum cupti_damage damage;
    struct function_names names;
    struct skew skew;
    uint32_t gpu_count;
    struct gpu gpus[GPUS_MAX];
};

/* The daemon has given a new command, so whatever has failed is tried again. */
void sampling_forget_failures(struct sampling *sampling);
/* A sampler that an earlier period could not disable is used again, and must have these settings.
 */
void sampling_begin(struct sampling *sampling, const struct settings *settings);
/* No more samplers are wanted. Those that stay enabled deliver until sampling_mute(). */
void sampling_end(struct sampling *sampling);
void sampling_mute(struct sampling *sampling);

/* Asks for leases and gives them up. Returns the changes that are due. */
unsigned sampling_review(struct sampling *sampling);
/* Asks for the leases that probes of the job's GPUs need. Returns whether all have an answer. */
bool sampling_ask_ahead(struct sampling *sampling);
bool sampling_needs_probe(const struct sampling *sampling, uint32_t device);
void sampling_note_probe(struct sampling *sampling, uint32_t device, bool taken);
/* Answers that held at `since` hold on, however long the job then took to come to rest. */
void sampling_renew_probes(struct sampling *sampling, int64_t since);
/* Makes those changes that are due and `allowed`. */
void sampling_apply(struct sampling *sampling, unsigned allowed);
/* Those that are still wanted keep their leases, and are due again. */
void sampling_disable_all(struct sampling *sampling);
/* Once CUPTI is finalized. */
void sampling_free_names(struct sampling *sampling);
/* Notices launches, idleness and silence. */
void sampling_tick(struct sampling *sampling);
/* Gives every sampler up without a call to CUPTI. The contexts must be frozen. */
void sampling_abandon(struct sampling *sampling);

/* Returns whether any sampler delivered a sample. In a burst, launching threads call it too. */
bool sampling_drain(struct sampling *sampling);
/* With the gate sealed. */
bool sampling_start_burst(struct sampling *sampling); /* whether any sampler started */
bool sampling_stop_burst(struct sampling *sampling);  /* whether all have stopped */

/* From CUPTI's resource callbacks, on the job's threads. All waits are bounded. */
void sampling_remove_context(struct sampling *sampling, CUcontext handle, bool may_disable);
void sampling_module_unloading(struct sampling *sampling);

#endif
