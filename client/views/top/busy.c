#include "client/views/top/busy.h"

#include "client/views/table.h"

#include <inttypes.h>

void busy_print(FILE *out, const struct subject *subject, uint64_t limit)
{
    const struct profile *profile = subject->profile;
    uint64_t count = subject->facts.busy_count;
    char part[24];
    char whole[24];

    fprintf(out, "\nWall time: %s\n",
            profile->duration > 0 ? text_duration(whole, (uint64_t)profile->duration)
                                  : "not recorded");
    for (size_t i = 0; i < count && i < limit; i++) {
        const struct busy_fact *busy = &subject->facts.busies[i];

        fprintf(out, "Busy: %5.1f%%, %s of %s attached, on %s\n",
                table_percent(busy->busy, busy->attached), text_duration(part, busy->busy),
                text_duration(whole, busy->attached), busy->who);
    }
    if (count > limit && limit > 0)
        fprintf(out, "Busy: %" PRIu64 " more (--limit 0 shows all)\n", count - limit);
    if (count == 0)
        fprintf(out, "Busy: not recorded\n");
    if (count > 0 && subject->facts.tiers[TIER_SERIALIZED])
        fprintf(out, "Busy time includes bursts, in which durations are inflated.\n");
    if (count > 0 && subject->filtered_out > 0)
        fprintf(out, "Busy time includes what the filter drops.\n");
}
