#include "client/views/document/sums.h"

#include "client/views/document/trust.h"

void json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) < 0)
        memory_exhausted();
}

void json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) < 0)
        memory_exhausted();
}

json_t *sums_stalls(const struct tally *node)
{
    struct tally_list stalls = tally_stalls(node);
    json_t *array = json_array();

    for (size_t i = 0; i < stalls.count; i++) {
        json_push(array, json_pack("[sI]", stalls.items[i]->key.name,
                                   (json_int_t)stalls.items[i]->values[VALUE_SAMPLES]));
    }
    free(stalls.items);
    return array;
}

json_t *sums_json(const struct tally *node, const struct tally *whole)
{
    json_t *sums = json_object();

    json_put(sums, "ns", json_integer((json_int_t)node->values[VALUE_NANOSECONDS]));
    json_put(sums, "samples", json_integer((json_int_t)node->values[VALUE_SAMPLES]));
    json_put(sums, "notIssued", json_integer((json_int_t)node->values[VALUE_NOT_ISSUED]));
    json_put(sums, "share", json_real(tally_share(node, whole)));
    json_put(sums, "few", json_boolean(node->values[VALUE_SAMPLES] < TRUST_LINE_SAMPLES));
    json_put(sums, "stalls", sums_stalls(node));
    return sums;
}
