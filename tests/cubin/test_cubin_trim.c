#include "inject/cubin/cubin_trim.h"
#include "tests/cubin/samples.h"
#include "tests/unit/check_main.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct buffer cubin;
static struct buffer expected;
static struct buffer output;

static void set_up(void)
{
    cubin = sample_read("PCSAMP_CUBIN_FIXTURES", "basic.sm_90.cubin");
    ck_assert_int_eq(cubin_trim(cubin.data, cubin.size, SIZE_MAX, &expected), 0);
}

static void tear_down(void)
{
    buffer_release(&output);
    buffer_release(&expected);
    buffer_release(&cubin);
}

static void assert_expected_at(size_t offset)
{
    ck_assert_uint_eq(output.size, offset + expected.size);
    ck_assert(memcmp(output.data + offset, expected.data, expected.size) == 0);
}

START_TEST(appends_the_same_bytes_whatever_the_buffer_held)
{
    memset(buffer_reserve(&output, cubin.size), 0xaa, cubin.size);
    buffer_append(&output, "abc", 3);
    ck_assert_int_eq(cubin_trim(cubin.data, cubin.size, SIZE_MAX, &output), 0);
    ck_assert_mem_eq(output.data, "abc", 3);
    assert_expected_at(3);
}

START_TEST(reads_from_an_odd_address)
{
    struct buffer shifted = {0};

    buffer_append(&shifted, "", 1);
    buffer_append(&shifted, cubin.data, cubin.size);
    ck_assert_int_eq(cubin_trim(shifted.data + 1, cubin.size, SIZE_MAX, &output), 0);
    assert_expected_at(0);
    buffer_release(&shifted);
}

START_TEST(trimming_again_changes_nothing)
{
    ck_assert_int_eq(cubin_trim(expected.data, expected.size, SIZE_MAX, &output), 0);
    assert_expected_at(0);
}

START_TEST(limit_is_exact_and_a_refusal_allocates_nothing)
{
    ck_assert_int_eq(cubin_trim(cubin.data, cubin.size, 0, &output), -E2BIG);
    ck_assert_int_eq(cubin_trim(cubin.data, cubin.size, expected.size - 1, &output), -E2BIG);
    ck_assert_uint_eq(output.capacity, 0);
    ck_assert_int_eq(cubin_trim(cubin.data, cubin.size, expected.size, &output), 0);
}

START_TEST(failed_buffer_is_out_of_memory)
{
    output.failed = true;
    ck_assert_int_eq(cubin_trim(cubin.data, cubin.size, SIZE_MAX, &output), -ENOMEM);
}

START_TEST(refuses_what_is_no_cubin)
{
    const size_t fields[] = {
        EI_MAG1,
        EI_CLASS,
        EI_DATA,
        offsetof(Elf64_Ehdr, e_machine),
        offsetof(Elf64_Ehdr, e_shentsize),
        offsetof(Elf64_Ehdr, e_shstrndx),
    };

    ck_assert_int_eq(cubin_trim(NULL, cubin.size, SIZE_MAX, &output), -EINVAL);
    for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++) {
        cubin.data[fields[i]] ^= 0x80;
        ck_assert_int_eq(cubin_trim(cubin.data, cubin.size, SIZE_MAX, &output), -EINVAL);
        cubin.data[fields[i]] ^= 0x80;
    }
}

/* A trimmed cubin needs all of its bytes but the padding at its end. */
START_TEST(refuses_every_truncation)
{
    for (size_t size = 0; size <= expected.size - 8; size++) {
        uint8_t *copy = sample_copy(expected.data, size);

        ck_assert_int_eq(cubin_trim(copy, size, SIZE_MAX, &output), -EINVAL);
        free(copy);
    }
}

START_TEST(damaged_headers_stay_within_the_limit)
{
    const size_t limit = 2 * expected.size;
    Elf64_Ehdr header;
    unsigned refused = 0;
    unsigned seed;

    memcpy(&header, expected.data, sizeof(header));
    for (seed = 0; seed < 20000; seed++) {
        uint8_t *copy = sample_copy(expected.data, expected.size);

        sample_damage(copy, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr), seed);
        buffer_truncate(&output, 0);
        int status = cubin_trim(copy, expected.size, limit, &output);
        ck_assert(status == 0 ? output.size <= limit : output.size == 0);
        refused += status != 0;
        free(copy);
    }
    ck_assert(refused > 0 && refused < seed);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, appends_the_same_bytes_whatever_the_buffer_held);
    tcase_add_test(tests, reads_from_an_odd_address);
    tcase_add_test(tests, trimming_again_changes_nothing);
    tcase_add_test(tests, limit_is_exact_and_a_refusal_allocates_nothing);
    tcase_add_test(tests, failed_buffer_is_out_of_memory);
    tcase_add_test(tests, refuses_what_is_no_cubin);
    tcase_add_test(tests, refuses_every_truncation);
    tcase_add_test(tests, damaged_headers_stay_within_the_limit);
}
