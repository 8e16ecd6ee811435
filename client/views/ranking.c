#include "client/views/ranking.h"

#include <stdlib.h>

struct rank *ranking_add(struct rank **ranking, const char *key,
                         const struct profile_sample *sample)
{
    size_t size = strlen(key);
    struct rank *rank;

    HASH_FIND(hh, *ranking, key, size, rank);
    if (!rank) {
        rank = must_calloc(1, sizeof(*rank) + size + 1);
        memcpy(rank->key, key, size + 1);
        HASH_ADD_KEYPTR(hh, *ranking, rank->key, size, rank);
    }
    for (size_t value = 0; value < VALUE_COUNT; value++)
        rank->values[value] += sample->values[value];
    return rank;
}

static int compare(const struct rank *a, const struct rank *b, enum value first)
{
    const enum value order[] = {first, VALUE_SAMPLES};

    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (a->values[order[i]] != b->values[order[i]])
            return a->values[order[i]] > b->values[order[i]] ? -1 : 1;
    }
    return strcmp(a->key, b->key);
}

/* NOLINTBEGIN(misc-no-recursion): only as deep as the caller has nested rankings */
void ranking_sort(struct rank **ranking, enum value by)
{
#define LARGEST_FIRST(a, b) compare((a), (b), by)
    HASH_SORT(*ranking, LARGEST_FIRST);
    for (struct rank *rank = *ranking; rank; rank = rank->hh.next)
        ranking_sort(&rank->parts, by);
}

static void destroy(struct rank *rank)
{
    ranking_release(&rank->parts);
    free(rank);
}

void ranking_release(struct rank **ranking)
{
    MAP_DESTROY(*ranking, destroy);
}
/* NOLINTEND(misc-no-recursion) */
