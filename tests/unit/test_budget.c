#include "inject/control/budget.h"
#include "tests/unit/check_main.h"

#include <string.h>

enum {
    MINUTES_IN_A_WEEK = 7 * 24 * 60,
    SOME_MINUTE = 29000000,
};

static const uint64_t MIB = 1 << 20;

static uint64_t attaches_after(struct budget *budget, uint64_t minutes)
{
    budget_init(budget, NULL);
    for (uint64_t period = SOME_MINUTE; period < SOME_MINUTE + minutes; period++)
        budget->attaches += !budget_skips(budget, period);
    return budget->attaches;
}

START_TEST(a_duty_of_one_minute_leaves_attaches_over_after_a_year)
{
    struct budget budget;
    struct error error;

    ck_assert_uint_eq(attaches_after(&budget, 256), 256);
    ck_assert_uint_gt(attaches_after(&budget, (uint64_t)8 * MINUTES_IN_A_WEEK),
                      attaches_after(&budget, (uint64_t)7 * MINUTES_IN_A_WEEK));
    ck_assert_uint_lt(attaches_after(&budget, (uint64_t)52 * MINUTES_IN_A_WEEK), 490);
    ck_assert_int_eq(budget_check(&budget, 1024 * MIB, &error), 0);
}
END_TEST

START_TEST(the_limit_and_the_free_memory_each_refuse)
{
    struct budget budget;
    struct error error;

    budget_init(&budget, " \"200\"\r");
    ck_assert_int_lt(budget_check(&budget, 31 * MIB, &error), 0);
    ck_assert_int_eq(budget_check(&budget, 32 * MIB, &error), 0);
    budget.attaches = 160;
    ck_assert_int_lt(budget_check(&budget, 131 * MIB, &error), 0);
    ck_assert_str_eq(error.text, "its GPU has 131 MiB free, and an attach needs 132 MiB");
    budget.attaches = 200;
    ck_assert_int_lt(budget_check(&budget, UINT64_MAX, &error), 0);
    ck_assert_ptr_nonnull(strstr(error.text, "200 times, for which CUPTI keeps 125 MiB"));
}
END_TEST

START_TEST(a_bad_limit_is_named)
{
    const char *settings[] = {"0", "-1", "many", "1e3"};
    struct budget budget;
    struct error error;

    budget_init(&budget, settings[_i]);
    ck_assert_int_lt(budget_check(&budget, UINT64_MAX, &error), 0);
    ck_assert_ptr_nonnull(strstr(error.text, "whole number from 1"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_duty_of_one_minute_leaves_attaches_over_after_a_year);
    tcase_add_test(tests, the_limit_and_the_free_memory_each_refuse);
    tcase_add_loop_test(tests, a_bad_limit_is_named, 0, 4);
}
