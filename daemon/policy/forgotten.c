#include "daemon/policy/forgotten.h"

#include "protocol/base/memory.h"
#include "protocol/base/timestamp.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    REMEMBERED_MAX = 256
};

void forgotten_add(struct forgotten **list, struct forgotten capture)
{
    struct forgotten *added = must_memdup(&capture, 1, sizeof(capture));
    struct forgotten *oldest = NULL;
    struct forgotten *other;
    size_t count = 0;

    DL_APPEND(*list, added);
    DL_FOREACH (*list, other) {
        if (other->uid == capture.uid && other->named == capture.named && count++ == 0)
            oldest = other;
    }
    if (oldest && count > REMEMBERED_MAX) {
        DL_DELETE(*list, oldest);
        free(oldest);
    }
}

const struct forgotten *forgotten_find(const struct forgotten *list, struct caller caller,
                                       struct span name)
{
    const struct forgotten *found = NULL;
    const struct forgotten *capture;

    DL_FOREACH (list, capture) {
        if (caller_reaches(caller, capture->uid) &&
            (name.size == 0 || span_equals(name, capture->name)))
            found = capture;
    }
    return found;
}

void forgotten_explain(const struct forgotten *capture, struct error *error)
{
    char when[TIMESTAMP_TEXT_SIZE];

    timestamp_format(when, capture->when);
    if (capture->kept == 0)
        error_format(error,
                     "capture %s was forgotten at %s, as it was older than max-age; dump a capture "
                     "to keep it, or raise max-age in pcsampd.conf",
                     capture->name, when);
    else
        error_format(error,
                     "capture %s was forgotten at %s, as the daemon keeps a user's last %" PRIu64
                     " stopped captures %s; %s, or raise max-stopped-captures in pcsampd.conf",
                     capture->name, when, capture->kept,
                     capture->named ? "that have a name" : "of its kind",
                     capture->named ? "dump a capture to keep it" : "give a capture a --name");
}

void forgotten_release(struct forgotten **list)
{
    while (*list) {
        struct forgotten *next = (*list)->next;

        free(*list);
        *list = next;
    }
}
