#include "client/views/diff/changes.h"

#include <stdlib.h>

enum {
    STANDARD_ERRORS = 3
};

void changes_tabulate(struct tables *tables, const struct profile *profile, enum grouping by,
                      bool keep_tiers)
{
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        struct stack stack = stack_split(profile, sample);
        struct basis basis = basis_of(profile, sample);

        basis.tier = keep_tiers ? basis.tier : TIER_NOT_GIVEN;

        struct rank *kernel =
            ranking_add(tables_add(tables, table_number(basis, stack.kind), sample),
                        profile->strings[stack.operation->name], sample);
        if (by == BY_KERNEL || sample->values[VALUE_SAMPLES] == 0)
            continue;

        char *place = by == BY_LINE ? table_place(profile, sample) : NULL;
        ranking_add(&kernel->parts, place ? place : table_stall(profile, sample), sample);
        free(place);
    }
}

static const struct rank *part_of(const struct rank *whole, const char *key)
{
    struct rank *part = NULL;

    if (whole)
        HASH_FIND_STR(whole->parts, key, part);
    return part;
}

/* Steps through the keys of both wholes' parts, once each. Start with a zeroed `pair`. */
static bool next_pair(const struct rank *const wholes[SIDES], const struct rank *pair[SIDES])
{
    const struct rank *next;

    if (pair[OLD] || !pair[NEW]) {
        next = pair[OLD] ? pair[OLD]->hh.next : wholes[OLD] ? wholes[OLD]->parts : NULL;
        pair[OLD] = next;
        if (next) {
            pair[NEW] = part_of(wholes[NEW], next->key);
            return true;
        }
        next = wholes[NEW] ? wholes[NEW]->parts : NULL;
    } else {
        next = pair[NEW]->hh.next;
    }
    while (next && part_of(wholes[OLD], next->key))
        next = next->hh.next;
    pair[NEW] = next;
    return next != NULL;
}

static const char *key_of(const struct rank *const pair[SIDES])
{
    return pair[OLD] ? pair[OLD]->key : pair[NEW] ? pair[NEW]->key : "";
}

/*
 * A count of n samples varies by its square root, and each stands for `weight` of time. One is
 * added to n, since a count of 0 does not show that there was nothing.
 */
static double variance_of(const struct rank *row, const struct rank *kernel)
{
    if (!kernel || kernel->values[VALUE_SAMPLES] == 0)
        return 0;

    double weight =
        (double)kernel->values[VALUE_NANOSECONDS] / (double)kernel->values[VALUE_SAMPLES];
    return weight * weight * (double)((row ? row->values[VALUE_SAMPLES] : 0) + 1);
}

static struct change *add_pair(struct changes *changes, const char *key,
                               const struct rank *const pair[SIDES])
{
    size_t size = strlen(key);
    struct change *change;

    HASH_FIND(hh, changes->list, key, size, change);
    if (!change) {
        change = must_calloc(1, sizeof(*change) + size + 1);
        memcpy(change->key, key, size + 1);
        HASH_ADD_KEYPTR(hh, changes->list, change->key, size, change);
    }
    for (enum side side = OLD; side < SIDES; side++) {
        change->present[side] |= pair[side] != NULL;
        for (size_t value = 0; pair[side] && value < VALUE_COUNT; value++)
            change->values[side][value] += pair[side]->values[value];
    }
    return change;
}

static void add_parts(struct changes *changes, const struct rank *const kernels[SIDES],
                      enum grouping by)
{
    const struct rank *pair[SIDES] = {0};

    /* Its lines would seem to have come or gone. */
    if ((kernels[OLD] && !kernels[OLD]->parts) || (kernels[NEW] && !kernels[NEW]->parts)) {
        changes->unsampled++;
        return;
    }
    while (next_pair(kernels, pair)) {
        char *key = by == BY_LINE ? must_asprintf("%s\n%s", key_of(pair), key_of(kernels))
                                  : must_strdup(key_of(pair));

        add_pair(changes, key, pair)->variance +=
            variance_of(pair[OLD], kernels[OLD]) + variance_of(pair[NEW], kernels[NEW]);
        free(key);
    }
}

int64_t change_in_time(const struct change *change)
{
    return (int64_t)change->values[NEW][VALUE_NANOSECONDS] -
           (int64_t)change->values[OLD][VALUE_NANOSECONDS];
}

bool change_is_noise(const struct change *change)
{
    double difference = (double)change_in_time(change);

    return difference * difference < STANDARD_ERRORS * STANDARD_ERRORS * change->variance;
}

static int compare(const struct change *a, const struct change *b)
{
    long long first = llabs(change_in_time(a));
    long long second = llabs(change_in_time(b));

    return first == second ? strcmp(a->key, b->key) : first > second ? -1 : 1;
}

struct changes changes_find(const struct rank *const tables[SIDES], enum grouping by,
                            bool estimated)
{
    const struct rank *kernels[SIDES] = {0};
    struct changes changes = {0};

    while (next_pair(tables, kernels)) {
        if (by != BY_KERNEL) {
            add_parts(&changes, kernels, by);
            continue;
        }

        struct change *change = add_pair(&changes, key_of(kernels), kernels);
        if (estimated)
            change->variance =
                variance_of(kernels[OLD], kernels[OLD]) + variance_of(kernels[NEW], kernels[NEW]);
    }
    HASH_SORT(changes.list, compare);
    return changes;
}

void changes_release(struct changes *changes)
{
    MAP_DESTROY(changes->list, free);
}
