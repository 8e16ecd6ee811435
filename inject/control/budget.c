#include "inject/control/budget.h"

#include "protocol/base/text.h"
#include "protocol/protocol.h"

#include <errno.h>
#include <inttypes.h>

enum {
    DEFAULT_LIMIT = 512,
    LIMIT_MAX = 1000000000,
    /* How often the gap between periods doubles over the second half of the limit. */
    DOUBLINGS = 16,
    /* Of GPU memory: what an attach leaves behind, and what CUPTI borrows while it lasts. */
    LEFT_KIB = 640,
    BORROWED_MIB = 32,
};

void budget_init(struct budget *budget, const char *setting)
{
    struct span text = span_tidy(span_of(setting));
    char shown[64];

    *budget = (struct budget){.limit = DEFAULT_LIMIT};
    if (text.size == 0 || span_number(text, 1, LIMIT_MAX, &budget->limit))
        return;
    budget->limit = 0;
    error_format(&budget->refusal,
                 ENV_MAX_ATTACHES " is \"%s\", where it takes a whole number from 1 to %d",
                 text_escape_into(shown, sizeof(shown), text), LIMIT_MAX);
}

bool budget_is_ample(const struct budget *budget)
{
    return 2 * budget->attaches < budget->limit;
}

bool budget_skips(const struct budget *budget, uint64_t period)
{
    if (budget_is_ample(budget) || budget->attaches >= budget->limit)
        return false;

    uint64_t doublings = 1 + (2 * budget->attaches - budget->limit) * DOUBLINGS / budget->limit;
    return period % (UINT64_C(1) << doublings) != 0;
}

/* What attaches have left behind never exceeds what the job still has free. */
int budget_check(const struct budget *budget, uint64_t free_bytes, struct error *error)
{
    uint64_t left_mib = budget->attaches * LEFT_KIB >> 10;

    if (budget->limit == 0)
        return error_set(error, -EINVAL, "%s", budget->refusal.text);
    if (budget->attaches >= budget->limit)
        return error_set(error, -ENOMEM,
                         "it has been attached %" PRIu64 " times, for which CUPTI keeps %" PRIu64
                         " MiB of GPU memory; a job that is started with a higher " ENV_MAX_ATTACHES
                         " allows more",
                         budget->attaches, left_mib);
    if (free_bytes >> 20 < BORROWED_MIB + left_mib)
        return error_set(error, -ENOMEM,
                         "its GPU has %" PRIu64 " MiB free, and an attach needs %" PRIu64 " MiB",
                         free_bytes >> 20, BORROWED_MIB + left_mib);
    return 0;
}
