/* How long the library doubts that no stream is being captured. */
#include "inject/watch/captures.h"
#include "tests/unit/check_main.h"

static struct captures captures;

static bool possible_at(int64_t now)
{
    return captures_are_possible(&captures, NULL, now);
}

static void attach_after(uint64_t earlier_captures)
{
    captures_init(&captures);
    captures_watch(&captures, true);
    ck_assert(possible_at(0));
    captures_survey(&captures, earlier_captures + 1, 0);
}

START_TEST(a_job_that_never_captured_is_never_doubted)
{
    attach_after(0);
    ck_assert(!possible_at(0));
    captures_began(&captures);
    ck_assert(possible_at(10 * CAPTURES_DOUBT));
    captures_ended(&captures);

    captures_watch(&captures, true);
    captures_survey(&captures, 3, 0);
    ck_assert(!possible_at(0));
}
END_TEST

START_TEST(doubt_ends_with_time_or_with_the_last_unseen_capture)
{
    attach_after(2);
    ck_assert(possible_at(CAPTURES_DOUBT - 1));
    ck_assert(!possible_at(CAPTURES_DOUBT));

    attach_after(2);
    captures_ended(&captures);
    ck_assert(possible_at(0));
    captures_ended(&captures);
    ck_assert(!possible_at(0));
}
END_TEST

START_TEST(a_sighted_capture_is_awaited_without_limit)
{
    attach_after(1);
    captures_sighted(&captures, 0);
    ck_assert(possible_at(10 * CAPTURES_DOUBT));
    captures_ended(&captures);
    ck_assert(!possible_at(0));
}
END_TEST

START_TEST(a_synchronization_clears_only_a_sole_context)
{
    CUcontext context = (CUcontext)&captures;

    attach_after(5);
    captures_synchronized(&captures, context);
    ck_assert(possible_at(0));
    ck_assert(!captures_are_possible(&captures, context, 0));
}
END_TEST

START_TEST(a_driver_that_gives_no_id_leaves_doubt)
{
    captures_init(&captures);
    captures_watch(&captures, true);
    captures_survey(&captures, 0, 0);
    captures_ended(&captures);
    ck_assert(possible_at(CAPTURES_DOUBT - 1));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_job_that_never_captured_is_never_doubted);
    tcase_add_test(tests, doubt_ends_with_time_or_with_the_last_unseen_capture);
    tcase_add_test(tests, a_sighted_capture_is_awaited_without_limit);
    tcase_add_test(tests, a_synchronization_clears_only_a_sole_context);
    tcase_add_test(tests, a_driver_that_gives_no_id_leaves_doubt);
}
