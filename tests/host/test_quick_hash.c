#include "inject/host/python/quick_hash.h"
#include "tests/unit/check_main.h"

#include <stdlib.h>
#include <string.h>

/* Each way of hashing, around the sizes at which it reads a further block. */
static const struct {
    size_t least, most;
} sizes[] = {{1, 100}, {127, 130}, {223, 226}, {QUICK_LONG - 1, QUICK_LONG + 2}, {384, 385}};

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

/* Line tables repeat themselves and differ in a byte or two, which is where weak hashes fail. */
START_TEST(near_copies_all_differ)
{
    size_t most = sizes[_i].most;
    uint64_t *hashes = calloc((most - sizes[_i].least + 1) * most * most, sizeof(*hashes));
    size_t count = 0;
    size_t repeats = 0;

    for (size_t size = sizes[_i].least; size <= most; size++) {
        char *data = calloc(size, 1);
        hashes[count++] = quick_hash(data, size);
        for (size_t first = 0; first < size; first++) {
            for (size_t second = first; second < size; second++) {
                data[first] = data[second] = 1;
                hashes[count++] = quick_hash(data, size);
                data[first] = data[second] = 0;
            }
        }
        free(data);
    }
    qsort(hashes, count, sizeof(*hashes), compare);
    for (size_t i = 1; i < count; i++)
        repeats += hashes[i] == hashes[i - 1];
    free(hashes);
    ck_assert_uint_eq(repeats, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, near_copies_all_differ, 0, sizeof(sizes) / sizeof(sizes[0]));
}
