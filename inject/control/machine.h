/*
 * The library's one state machine. docs/gate.md has its diagram, and the reasons.
 *
 * - Dormant: CUPTI is not initialized. The gate counts calls, and notes what an attach needs.
 * - Attaching: a collection period is due, and waits until the job is at rest (quiesce.h).
 * - Collecting: CUPTI's data goes to the daemon.
 * - Detaching: the period is over, and cuptiFinalize waits until the job is at rest.
 *
 * For the collector's thread, and before that for cuInit's.
 */
#ifndef PCSAMP_INJECT_CONTROL_MACHINE_H
#define PCSAMP_INJECT_CONTROL_MACHINE_H

#include "inject/control/alternation.h"
#include "inject/control/attach.h"
#include "inject/control/horizon.h"
#include "inject/control/progress.h"
#include "inject/control/quiesce.h"
#include "inject/control/schedule.h"
#include "inject/control/used_gpus.h"

struct machine {
    struct hooks *hooks;
    enum phase state;
    struct command command;
    bool in_cuinit; /* inside cuInit, where the job has no context yet */
    struct attachment attachment;
    struct quiesce quiesce;
    struct progress progress;
    struct schedule schedule;
    struct alternation alternation;
    struct horizon horizon;
    struct used_gpus used_gpus;
    int64_t next_tick;
};

void machine_init(struct machine *machine, struct hooks *hooks,
                  const struct environment *environment, struct exit_guard *exit_guard,
                  const _Atomic int64_t *request_since);
/* Ends the collection period if the command does, and has posted its last data when it returns. */
void machine_set_command(struct machine *machine, struct command command);
/* Whether the next step may load CUPTI. */
bool machine_may_load(const struct machine *machine);
/* Does whatever is due, and returns when to call again. */
int64_t machine_step(struct machine *machine);
/* Posts what CUPTI has, and the state. Returns the time up to which the windows are complete. */
int64_t machine_flush(struct machine *machine);
/* The job exits: posts the last data, and leaves CUPTI as it is. No step may follow. */
void machine_finish(struct machine *machine);

#endif
