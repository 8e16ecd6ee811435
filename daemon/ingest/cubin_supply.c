#include "daemon/ingest/cubin_supply.h"

#include "protocol/base/memory.h"
#include "protocol/wire/digest.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

enum fit {
    FIT_UNRELATED, /* no sample has the checksum */
    FIT_OTHER_FUNCTIONS,
    FIT_NOT_NEEDED,
    FIT_AMBIGUOUS,
    FIT_MATCH,
    FIT_COUNT
};

struct supply supply_begin(struct cubin_store *store, struct caller caller, struct buffer *bytes)
{
    struct supply supply = {.caller = caller,
                            .checksums = {cubin_checksum(bytes->data, bytes->size),
                                          cubin_weak_checksum(bytes->data, bytes->size)}};

    supply.cubin = cubin_store_add(store, (struct tenant){.uid = caller.uid}, bytes);
    return supply;
}

static enum fit judge(const struct process *process, uint64_t checksum, const struct supply *supply)
{
    const struct cubin *cubin = supply->cubin;
    const struct definitions *defined = &process->catalog.defined;
    const struct binding *binding = bindings_find(&process->bindings, checksum);
    size_t sampled = 0;
    size_t matching = 0;

    if (!caller_reaches(supply->caller, process->identity.tenant.uid))
        return FIT_UNRELATED;
    for (size_t i = 0; i < defined->function_count; i++) {
        const struct function *function = &defined->functions[i];

        if (!function->defined || function->checksum != checksum)
            continue;
        sampled++;
        matching += line_table_symbol(cubin->table, function->symbol,
                                      defined->names[function->name]) != LINE_SYMBOL_MISMATCH;
    }
    if (matching == 0)
        return sampled ? FIT_OTHER_FUNCTIONS : FIT_UNRELATED;
    if (matching < sampled || (binding && binding->shared))
        return FIT_AMBIGUOUS;
    /* Two files that both match: neither is known to be the one that ran. */
    if (binding && !binding->offered && binding->cubin &&
        memcmp(binding->cubin->identity.hash, cubin->identity.hash, sizeof(cubin->identity.hash)) !=
            0)
        return FIT_AMBIGUOUS;
    return binding_lacks_cubin(binding) ? FIT_MATCH : FIT_NOT_NEEDED;
}

/* Processes that offered different cubins under the checksum cannot all have run this one. */
static bool offers_differ(const struct binding *binding, const struct binding **first)
{
    if (!binding || !binding->offered)
        return false;
    if (!*first)
        *first = binding;
    return memcmp((*first)->digest, binding->digest, CUBIN_DIGEST_SIZE) != 0;
}

static int check(const struct supply *supply, const struct process *processes, struct error *error)
{
    const struct binding *first = NULL;
    const struct process *process;
    size_t fits[FIT_COUNT] = {0};

    DL_FOREACH (processes, process) {
        for (size_t i = 0; i < COUNT_OF(supply->checksums); i++) {
            uint64_t checksum = supply->checksums[i];
            enum fit fit = judge(process, checksum, supply);

            if (fit == FIT_AMBIGUOUS ||
                (fit >= FIT_NOT_NEEDED &&
                 offers_differ(bindings_find(&process->bindings, checksum), &first)))
                return error_set(error, -EINVAL,
                                 "the match is ambiguous: for %s, another cubin fits the same "
                                 "checksum, and the wrong one would give wrong lines. Profile the "
                                 "job again with pcsampctl run, which tells cubins apart",
                                 process->identity.shown);
            fits[fit]++;
        }
    }
    if (fits[FIT_MATCH] + fits[FIT_NOT_NEEDED] > 0)
        return 0;
    return error_set(error, -EINVAL, "%s; supply the very cubin that the job loaded",
                     fits[FIT_OTHER_FUNCTIONS]
                         ? "samples have its checksum, but not its functions' indices and names"
                         : "no sample that the daemon holds has its checksum");
}

int supply_bind(const struct supply *supply, struct process *processes, struct error *error)
{
    struct process *process;
    int gained = 0;

    if (!supply->cubin->table)
        return error_set(error, -EINVAL, "%s",
                         supply->cubin->problem ? supply->cubin->problem
                                                : "it does not fit; raise pcsampd's --max-cubins");
    if (check(supply, processes, error) < 0)
        return -EINVAL;
    DL_FOREACH (processes, process) {
        for (size_t i = 0; i < COUNT_OF(supply->checksums); i++) {
            if (judge(process, supply->checksums[i], supply) != FIT_MATCH)
                continue;
            struct binding *binding = bindings_get(&process->bindings, supply->checksums[i]);
            if (binding) {
                binding_set(binding, cubin_hold(supply->cubin));
                process->history.changed = true;
                gained++;
            }
        }
    }
    return gained;
}
