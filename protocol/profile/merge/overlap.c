#include "protocol/profile/merge/overlap.h"

#include "protocol/base/json.h"
#include "protocol/base/memory.h"
#include "protocol/base/moment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PROCESS_FORMAT "process %lld on %s"

struct claim {
    char *subject;         /* in words */
    int64_t pid_namespace; /* two containers may use one host name and pid; 0 if unknown */
    int64_t first, last;
    size_t part;
};

/* Takes the subject over. */
static void add_claim(struct claims *claims, struct claim claim)
{
    claims->items = must_grow(claims->items, &claims->room, claims->count + 1, sizeof(claim));
    claims->items[claims->count++] = claim;
}

/* Of the object's `first_ns` to its `last_ns`. */
static struct claim claim_of(size_t part, const json_t *object, char *subject)
{
    return (struct claim){subject, json_amount(object, "pid_namespace"),
                          json_amount(object, "first_ns"), json_amount(object, "last_ns"), part};
}

/* An object of hosts, each an object whose keys are pids. The fleet layout has none. */
static json_t *labelled_processes(const struct profile *profile)
{
    json_t *hosts = json_object();

    for (size_t i = 0; i < profile->sample_count; i++) {
        const char *host = profile_label(profile, &profile->samples[i], LABEL_HOST);
        const char *pid = profile_label(profile, &profile->samples[i], LABEL_PID);

        if (!host || !pid)
            continue;
        if (!json_object_get(hosts, host))
            json_object_set_new(hosts, host, json_object());
        if (!json_object_get(json_object_get(hosts, host), pid))
            json_object_set_new(json_object_get(hosts, host), pid, json_true());
    }
    return hosts;
}

/* Claims the time of `when` for the processes of one host, or of all if `only` is NULL. */
static void add_labelled(struct claims *claims, struct claim when, json_t *hosts, const char *only)
{
    const char *host;
    const char *pid;
    json_t *pids;
    json_t *unused;

    json_object_foreach (hosts, host, pids) {
        if (only && strcmp(host, only) != 0)
            continue;
        json_object_foreach (pids, pid, unused) {
            when.subject = must_asprintf(PROCESS_FORMAT, strtoll(pid, NULL, 10), host);
            add_claim(claims, when);
        }
    }
}

static void add_source(struct claims *claims, size_t part, const json_t *source)
{
    json_t *process;
    size_t index;

    if (json_text(source, "id")[0])
        add_claim(claims, claim_of(part, source,
                                   must_asprintf("capture %s (%s)", json_text(source, "capture"),
                                                 json_text(source, "id"))));
    json_array_foreach (json_object_get(source, "processes"), index, process)
        add_claim(claims, claim_of(part, process,
                                   must_asprintf(PROCESS_FORMAT, json_amount(process, "pid"),
                                                 json_text(process, "host"))));
}

void claims_add(struct claims *claims, size_t part, const json_t *health,
                const struct profile *profile)
{
    const json_t *sources = json_object_get(health, "sources");
    bool several = json_array_size(sources) > 1;
    bool timed = false;
    json_t *hosts = NULL;
    json_t *source;
    size_t index;

    json_array_foreach (sources, index, source) {
        if (json_amount(source, "last_ns") == 0)
            continue;
        timed = true;
        add_source(claims, part, source);
        if (json_is_array(json_object_get(source, "processes")))
            continue;
        hosts = hosts ? hosts : labelled_processes(profile);
        add_labelled(claims, claim_of(part, source, NULL), hosts,
                     several ? json_text(source, "host") : NULL);
    }
    if (!timed && profile->start > 0 && profile->duration <= INT64_MAX - profile->start) {
        hosts = labelled_processes(profile);
        add_labelled(claims,
                     (struct claim){.first = profile->start,
                                    .last = profile->start + profile->duration,
                                    .part = part},
                     hosts, NULL);
    }
    json_decref(hosts);
}

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    int order = strcmp(a->subject, b->subject);

    return order ? order : (a->first > b->first) - (a->first < b->first);
}

static void describe(const struct claim *early, const struct claim *late, struct overlap *overlap)
{
    char from[MOMENT_TEXT_SIZE];
    char length[24];

    overlap->found = true;
    overlap->parts[0] = MIN(early->part, late->part);
    overlap->parts[1] = MAX(early->part, late->part);
    error_format(&overlap->what, "%s for %s from %s", early->subject,
                 text_duration(length, (uint64_t)(MIN(early->last, late->last) - late->first)),
                 moment_format(from, late->first));
}

void claims_find_overlap(struct claims *claims, struct overlap *overlap)
{
    overlap->found = false;
    if (claims->count == 0)
        return;
    qsort(claims->items, claims->count, sizeof(*claims->items), compare_claims);

    const struct claim *end = claims->items + claims->count;
    for (const struct claim *early = claims->items; early < end; early++) {
        for (const struct claim *late = early + 1;
             late < end && late->first < early->last && !strcmp(late->subject, early->subject);
             late++) {
            if (late->part != early->part && late->first < late->last &&
                (late->pid_namespace == early->pid_namespace || !late->pid_namespace ||
                 !early->pid_namespace)) {
                describe(early, late, overlap);
                return;
            }
        }
    }
}

void claims_release(struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++)
        free(claims->items[i].subject);
    free(claims->items);
}
