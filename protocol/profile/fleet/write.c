#include "protocol/profile/fleet/fleet.h"

#include "protocol/profile/pprof.h"

void fleet_write(struct profile *profile, struct buffer *pprof)
{
    struct profile *compact = profile_create();

    compact->start = profile->start;
    /* Parca takes a profile without a duration for a snapshot, which it would not add up. */
    compact->duration = profile->duration > 0 ? profile->duration : 1;
    compact->states_period = true;
    profile_adopt(compact, profile);
    for (size_t i = 0; i < profile->comment_count; i++)
        profile_comment(compact, profile->strings[profile->comments[i]]);
    pprof_write(compact, pprof);
    profile_destroy(compact);
}
