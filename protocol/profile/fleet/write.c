#include "protocol/profile/fleet/fleet.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/profile/pprof.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMMENT_BYTES = 8, /* beside its text */
    PRIORITIES = 3,
};

/* Lower ones are kept first. The last kind has a line for each process or file. */
static int priority_of(const char *comment)
{
    if (text_begins(comment, "busy: ") || text_begins(comment, "coverage: ") ||
        text_begins(comment, "source: "))
        return 2;
    return text_begins(comment, COMMENT_HEALTH) || text_begins(comment, "note: ");
}

static void copy_comments(struct profile *to, const struct profile *from)
{
    bool *kept = must_calloc(from->comment_count, sizeof(*kept));
    size_t room = FLEET_COMMENT_BYTES_MOST;
    struct error note;

    for (int priority = 0; priority < PRIORITIES; priority++) {
        for (size_t i = 0; i < from->comment_count; i++) {
            const char *comment = from->strings[from->comments[i]];
            size_t bytes = strlen(comment) + COMMENT_BYTES;

            if (priority_of(comment) == priority && bytes <= room) {
                kept[i] = true;
                room -= bytes;
            }
        }
    }
    for (size_t i = 0; i < from->comment_count; i++) {
        if (kept[i])
            profile_comment(to, from->strings[from->comments[i]]);
    }
    error_format(&note,
                 "note: %zu comments, such as the busy time of single processes, do not fit the "
                 "fleet layout",
                 from->comment_count - to->comment_count);
    if (to->comment_count < from->comment_count)
        profile_comment(to, note.text);
    free(kept);
}

void fleet_write(struct profile *profile, struct buffer *pprof)
{
    struct profile *compact = profile_create();

    compact->start = profile->start;
    /* Parca takes a profile without a duration for a snapshot, which it would not add up. */
    compact->duration = profile->duration > 0 ? profile->duration : 1;
    compact->states_period = true;
    profile_adopt(compact, profile);
    copy_comments(compact, profile);
    pprof_write(compact, pprof);
    profile_destroy(compact);
}
