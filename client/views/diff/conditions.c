#include "client/views/diff/conditions.h"

#include "client/views/diff/changes.h"

#include <jansson.h>
#include <stdlib.h>

static const char *const side_names[SIDES] = {"old", "new"};

/* What is compared: the remarks that have the prefix, up to the ending. */
static const struct aspect {
    const char *prefix, *ending, *what;
} aspects[] = {
    {"tier: ", ",", "tier"},
    {"tier: ", NULL, "settings"},
    {"gpu: ", ", sampled every", "GPU"},
};

static bool contains(const json_t *set, const char *text)
{
    return json_object_get(set, text) != NULL;
}

/* A new object, whose keys are the set. */
static json_t *collect(const struct preamble *preamble, const struct aspect *aspect)
{
    json_t *set = json_object();

    for (size_t i = 0; i < preamble->count; i++) {
        if (!text_begins(preamble->remarks[i].text, aspect->prefix))
            continue;

        char *text = must_strdup(preamble->remarks[i].text);
        char *end = aspect->ending ? strstr(text, aspect->ending) : NULL;
        if (end)
            *end = '\0';
        if (json_object_set_new_nocheck(set, text, json_true()) < 0)
            memory_exhausted();
        free(text);
    }
    return set;
}

/* A profile without PC samples does not name its GPU, which is no difference. */
static bool differs(const struct subject *subjects, const struct aspect *aspect)
{
    json_t *old = collect(&subjects[OLD].preamble, aspect);
    json_t *new = collect(&subjects[NEW].preamble, aspect);
    bool differ = json_object_size(old) > 0 && json_object_size(new) > 0 && !json_equal(old, new);

    json_decref(old);
    json_decref(new);
    return differ;
}

static unsigned kinds_of_time(const struct profile *profile)
{
    unsigned kinds = 0;

    for (size_t i = 0; i < profile->sample_count; i++)
        kinds |= 1U << basis_of(profile, &profile->samples[i]).estimated;
    return kinds;
}

static void print_preambles(FILE *out, const struct subject *subjects)
{
    const struct aspect everything = {.prefix = ""};
    json_t *sets[SIDES] = {collect(&subjects[OLD].preamble, &everything),
                           collect(&subjects[NEW].preamble, &everything)};

    for (enum remark_kind kind = REMARK_SETTING; kind <= REMARK_ANOMALY; kind++) {
        for (enum side side = OLD; side < SIDES; side++) {
            const struct preamble *preamble = &subjects[side].preamble;

            for (size_t i = 0; i < preamble->count; i++) {
                const char *text = preamble->remarks[i].text;
                bool shared = contains(sets[side == OLD ? NEW : OLD], text);

                if (preamble->remarks[i].kind != kind || (shared && side == NEW))
                    continue;
                if (shared || kind == REMARK_WARNING)
                    fprintf(out, "%s\n", text);
                else
                    fprintf(out, "%s %s\n", side_names[side], text);
            }
        }
    }
    json_decref(sets[OLD]);
    json_decref(sets[NEW]);
}

static void warn(FILE *out, const char *what)
{
    fprintf(out, "warning: the profiles differ in their %s, so a change may not be the job's own\n",
            what);
}

void conditions_print(FILE *out, const struct subject subjects[static 2])
{
    unsigned kinds[SIDES];
    char time[24];

    for (enum side side = OLD; side < SIDES; side++) {
        const struct profile *profile = subjects[side].profile;

        fprintf(out, "%s: %s", side_names[side], subjects[side].name);
        if (profile->duration > 0)
            fprintf(out, ", wall time %s", text_duration(time, (uint64_t)profile->duration));
        fputc('\n', out);
        kinds[side] = kinds_of_time(profile);
    }
    print_preambles(out, subjects);
    for (size_t i = 0; i < COUNT_OF(aspects); i++) {
        /* Another tier has other settings anyway. */
        if (differs(subjects, &aspects[i]) && (i != 1 || !differs(subjects, &aspects[0])))
            warn(out, aspects[i].what);
    }
    if (kinds[OLD] && kinds[NEW] && kinds[OLD] != kinds[NEW])
        fprintf(out,
                "warning: the profiles differ in their kind of time, and traced time is not "
                "compared with " TIME_ESTIMATED "; take both with --no-trace, or both without\n");
}
