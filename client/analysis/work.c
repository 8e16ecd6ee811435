#include "client/analysis/work.h"

#include "protocol/base/memory.h"
#include "protocol/profile/stack.h"

#include <string.h>

#define ANONYMOUS "(anonymous namespace)"

static bool is_collective(struct span whole)
{
    static const char *const marks[] = {
        "nccl",          "nvshmem",        "deep_ep::", "cross_device_reduce",
        "allreduce",     "all_reduce",     "allgather", "all_gather",
        "reducescatter", "reduce_scatter", "alltoall",  "all_to_all"};
    char name[512];
    char *end = name;

    /* Template arguments and parameters are cut off, as a type there may have any name. */
    span_copy(whole, name, sizeof(name));
    while (*(end += strcspn(end, "<(")) && text_begins(end, ANONYMOUS))
        end += strlen(ANONYMOUS);
    *end = '\0';
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strcasestr(name, marks[i]))
            return true;
    }
    return false;
}

enum work work_of(const struct profile *profile, const struct profile_sample *sample, uint8_t *memo)
{
    struct stack stack = stack_split(profile, sample);
    uint32_t name = stack.operation->name;

    if (stack.kind != OPERATION_KERNEL)
        return WORK_TRANSFER;
    if (!memo[name])
        memo[name] =
            1 + (is_collective(stack_operation_name(profile->strings[name])) ? WORK_COLLECTIVE
                                                                             : WORK_COMPUTE);
    return (enum work)(memo[name] - 1);
}
