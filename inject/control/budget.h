/*
 * Each time that CUPTI initializes, it loads modules of its own into every context, and
 * cuptiFinalize leaves them there. No call frees them. So a process has a limited number of
 * attaches. Once half are used, the periods of a duty grow ever rarer, so that the rest last for
 * months.
 */
#ifndef PCSAMP_INJECT_CONTROL_BUDGET_H
#define PCSAMP_INJECT_CONTROL_BUDGET_H

#include "protocol/base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct budget {
    uint64_t attaches;
    uint64_t limit; /* 0 if the setting was refused */
    struct error refusal;
};

/* `setting` is ENV_MAX_ATTACHES, or NULL. */
void budget_init(struct budget *budget, const char *setting);
bool budget_is_ample(const struct budget *budget);
/* `period` counts cycles from 1970, so that the ranks of a job skip the same ones. */
bool budget_skips(const struct budget *budget, uint64_t period);
/* Whether one more attach is allowed, with this much free on the job's fullest GPU. */
int budget_check(const struct budget *budget, uint64_t free_bytes, struct error *error);

#endif
