#include "inject/stack/python/quick_hash.h"
#include "tests/unit/check_main.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LETTERS = 26,
    MIDDLE = 64,
    NUMBERS = 10000,
};

/* Each way of hashing, around the sizes at which it reads a further block. */
static const struct {
    size_t min, max;
} ranges[] = {{1, 100},   {128, 129}, {160, 161},
              {192, 193}, {224, 225}, {QUICK_LONG - 1, QUICK_LONG + 1},
              {384, 385}};

/* Sizes at which the lanes' last blocks overlap. */
static const size_t overlapping[] = {24, 48, 50, 58, 322};

/* How far a lane steps from one block to its next, in a short text and in a long one. */
static const struct {
    size_t size, step;
} stepping[] = {{QUICK_LONG / 2, QUICK_BLOCK}, {QUICK_LONG, 64}};

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

static size_t count_repeats(uint64_t *hashes, size_t count)
{
    size_t repeats = 0;

    qsort(hashes, count, sizeof(*hashes), compare);
    for (size_t i = 1; i < count; i++)
        repeats += hashes[i] == hashes[i - 1];
    return repeats;
}

/* Line tables repeat themselves and differ in a byte or two, which is where weak hashes fail. */
START_TEST(near_copies_all_differ)
{
    size_t max = ranges[_i].max;
    uint64_t *hashes = calloc((max - ranges[_i].min + 1) * max * max, sizeof(*hashes));
    size_t count = 0;

    for (size_t size = ranges[_i].min; size <= max; size++) {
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
    size_t repeats = count_repeats(hashes, count);
    free(hashes);
    ck_assert_uint_eq(repeats, 0);
}
END_TEST

static size_t repeats_among_letters(char *name, size_t size, size_t first, size_t second)
{
    uint64_t hashes[LETTERS * LETTERS];
    size_t count = 0;

    for (name[first] = 'a'; name[first] <= 'z'; name[first]++) {
        for (name[second] = 'a'; name[second] <= 'z'; name[second]++)
            hashes[count++] = quick_hash(name, size);
    }
    return count_repeats(hashes, count);
}

START_TEST(two_letters_do_not_cancel_where_the_lanes_meet)
{
    size_t size = overlapping[_i];
    size_t margin = size > MIDDLE ? (size - MIDDLE) / 2 : 0;
    char *name = calloc(size, 1);
    size_t repeats = 0;

    for (size_t first = margin; first < size - margin; first++) {
        for (size_t second = first + 1; second < size && second < first + QUICK_BLOCK; second++)
            repeats += repeats_among_letters(name, size, first, second);
    }
    free(name);
    ck_assert_uint_eq(repeats, 0);
}
END_TEST

/* The number fills the four bytes to which one round spreads the letter. */
START_TEST(a_number_does_not_cancel_a_letter_in_the_block_before)
{
    size_t size = stepping[_i].size, count = 0;
    uint64_t *hashes = calloc(NUMBERS, LETTERS * sizeof(*hashes));
    char *path = calloc(size, 1);

    for (int number = 0; number < NUMBERS; number++) {
        snprintf(path + stepping[_i].step, QUICK_BLOCK, "%04d", number);
        for (path[0] = 'a'; path[0] <= 'z'; path[0]++)
            hashes[count++] = quick_hash(path, size);
    }
    size_t repeats = count_repeats(hashes, count);
    free(path);
    free(hashes);
    ck_assert_uint_eq(repeats, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, near_copies_all_differ, 0, sizeof(ranges) / sizeof(ranges[0]));
    tcase_add_loop_test(tests, two_letters_do_not_cancel_where_the_lanes_meet, 0,
                        sizeof(overlapping) / sizeof(overlapping[0]));
    tcase_add_loop_test(tests, a_number_does_not_cancel_a_letter_in_the_block_before, 0,
                        sizeof(stepping) / sizeof(stepping[0]));
}
