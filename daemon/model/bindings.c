#include "daemon/model/bindings.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

struct binding *bindings_find(const struct bindings *bindings, uint64_t checksum)
{
    for (size_t i = 0; i < bindings->count; i++) {
        if (bindings->items[i].checksum == checksum)
            return &bindings->items[i];
    }
    return NULL;
}

struct binding *bindings_get(struct bindings *bindings, uint64_t checksum)
{
    struct binding *binding = bindings_find(bindings, checksum);

    if (binding || bindings->count == LIMIT_OFFERS)
        return binding;
    bindings->items =
        must_grow(bindings->items, &bindings->room, bindings->count + 1, sizeof(*binding));
    binding = &bindings->items[bindings->count++];
    binding->checksum = checksum;
    return binding;
}

bool bindings_are_pending(const struct bindings *bindings)
{
    for (size_t i = 0; i < bindings->count; i++) {
        if (bindings->items[i].cubin && cubin_is_pending(bindings->items[i].cubin))
            return true;
    }
    return false;
}

void bindings_release(struct bindings *bindings)
{
    for (size_t i = 0; i < bindings->count; i++)
        cubin_drop(bindings->items[i].cubin);
    free(bindings->items);
    *bindings = (struct bindings){0};
}

void binding_set(struct binding *binding, struct cubin *cubin)
{
    cubin_drop(binding->cubin);
    binding->cubin = cubin;
}

const char *binding_problem(const struct binding *binding)
{
    if (binding && binding->shared)
        return "two cubins share one checksum";
    if (!binding || !binding->cubin)
        return "a cubin never arrived";
    if (cubin_is_pending(binding->cubin))
        return "a cubin is still being read";
    if (binding->cubin->state == CUBIN_EVICTED)
        return "a cubin was evicted (pcsampd --max-cubins)";
    return binding->cubin->problem;
}

bool binding_lacks_cubin(const struct binding *binding)
{
    const struct cubin *cubin = binding ? binding->cubin : NULL;

    return !cubin || cubin->state == CUBIN_DAMAGED ||
           (cubin->state == CUBIN_EVICTED && cubin->file_bytes == 0);
}
