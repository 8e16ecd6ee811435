#include "inject/control/overhead.h"
#include "inject/hooks/slowdown.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/unit/check_main.h"

enum {
    CYCLE = 300,
    DAY = 86400,
    MIDNIGHT = 20000 * DAY,
};

static const struct settings ONE_PERCENT = {.max_overhead = OVERHEAD_PERCENT};

/* A process as the library drives it, second by second. */
struct job {
    double slowdown;
    double pause; /* of an attach, and of a detach */
    unsigned dormant;
    struct overhead overhead;
    bool attached;
    double cost;
    int64_t covered, attaches;
};

static void spend(struct job *job, double paused, double slowdown)
{
    overhead_spend(&job->overhead, (int64_t)(paused * SECOND), (int64_t)(slowdown * SECOND));
    job->cost += paused + slowdown;
}

/* Returns whether the job was paused. */
static bool pass_second(struct job *job, const struct settings *settings, int64_t second,
                        bool is_first)
{
    int64_t now = second * SECOND + MILLISECOND;
    bool new_cycle = second * SECOND % settings_cycle(settings) == 0;
    bool was_attached = job->attached;

    if (job->attached) {
        spend(job, 0, job->slowdown);
        job->covered++;
        if (new_cycle)
            overhead_renew(&job->overhead, settings, now);
        job->attached = !overhead_is_spent(&job->overhead, settings, now);
    } else if (is_first || new_cycle) {
        job->attached = overhead_begin(&job->overhead, settings, job->dormant, now);
        job->attaches += job->attached;
    }
    if (job->attached != was_attached)
        spend(job, job->pause, 0);
    return job->attached != was_attached;
}

static void live(struct job *job, const struct settings *settings, int64_t from, int64_t seconds)
{
    for (int64_t second = from; second < from + seconds; second++)
        pass_second(job, settings, second, job->attaches == 0);
}

START_TEST(a_day_stays_within_the_limit_and_uses_half_of_it)
{
    static const double slowdowns[] = {0.011, 0.02, 0.05, 0.16, 0.3, 0.6};
    static const double pauses[] = {0.05, 0.25, 2};
    static const unsigned dormants[] = {0, 5, 25, 30, 50};
    struct job job = {
        .slowdown = slowdowns[_i / 3 % 6], .pause = pauses[_i % 3], .dormant = dormants[_i / 18]};

    live(&job, &ONE_PERCENT, MIDNIGHT + 47 * _i, DAY);

    double cost = job.cost + (double)(DAY - job.covered) * job.dormant / OVERHEAD_ANY;
    /* The day's last period is not yet paid for. */
    ck_assert_double_le((cost - (double)job.overhead.spent / SECOND) / DAY, 0.01);
    ck_assert_double_ge(cost / DAY, 0.005);
}
END_TEST

START_TEST(a_job_that_loses_the_whole_limit_between_periods_gets_every_other_one)
{
    struct job plain = {.slowdown = 0.6, .pause = 0.25};
    struct job job = {.slowdown = 0.6, .pause = 0.25, .dormant = 2 * OVERHEAD_PERCENT};

    live(&plain, &ONE_PERCENT, MIDNIGHT, DAY);
    live(&job, &ONE_PERCENT, MIDNIGHT, DAY);
    ck_assert_int_eq(plain.attaches, DAY / CYCLE);
    ck_assert_int_eq(job.attaches, plain.attaches / 2);
    ck_assert_int_eq(job.covered, plain.covered / 2);
}
END_TEST

START_TEST(a_job_that_loses_little_between_periods_keeps_three_in_four_whole)
{
    static const double slowdowns[] = {0.011, 0.02, 0.05, 0.16, 0.3};
    static const unsigned dormants[] = {3, 14, 25};
    struct job plain = {.slowdown = slowdowns[_i / 3], .pause = 0.25};
    struct job job = {.slowdown = plain.slowdown, .pause = 0.25, .dormant = dormants[_i % 3]};

    live(&plain, &ONE_PERCENT, MIDNIGHT, DAY);
    live(&job, &ONE_PERCENT, MIDNIGHT, DAY);
    ck_assert_int_eq(plain.attaches, DAY / CYCLE);
    ck_assert_int_ge(job.attaches, plain.attaches / 4 * 3);
    ck_assert_int_eq(job.covered / job.attaches, plain.covered / plain.attaches);
}
END_TEST

START_TEST(a_cheap_job_is_attached_once)
{
    struct job job = {.slowdown = 0.007, .pause = 0.25};

    live(&job, &ONE_PERCENT, MIDNIGHT + 123, DAY);
    ck_assert_int_eq(job.attaches, 1);
    ck_assert_int_eq(job.covered, DAY - 1);
}
END_TEST

START_TEST(a_quiet_time_is_not_saved_up)
{
    struct job job = {.pause = 0.1};

    live(&job, &ONE_PERCENT, MIDNIGHT, DAY + 130);
    job.slowdown = 0.3;
    job.cost = 0;
    live(&job, &ONE_PERCENT, MIDNIGHT + DAY + 130, CYCLE - 130);
    ck_assert(!job.attached);
    ck_assert_double_le(job.cost, 3 + job.slowdown);
}
END_TEST

START_TEST(cycles_are_left_out_where_an_attach_costs_more_than_one_allows)
{
    struct settings settings = {.max_overhead = 2};
    struct job job = {.slowdown = 0.1, .pause = 0.25};

    /* A cycle allows 0.06 s, so a period has the 1.92 s of 32. */
    live(&job, &settings, MIDNIGHT, (int64_t)160 * CYCLE);
    ck_assert_int_eq(job.attaches, 5);
    ck_assert_int_eq(job.covered, 60);
    ck_assert_double_le(job.cost / (160 * CYCLE), 0.0002);
}
END_TEST

START_TEST(a_slow_first_attach_takes_the_share_of_four_short_cycles)
{
    struct settings settings = {.max_overhead = OVERHEAD_PERCENT, .duty = {99000, 100000}};
    struct job job = {.slowdown = 0.25, .pause = 0.55};

    live(&job, &settings, MIDNIGHT, 1);
    job.pause = 0.2;
    live(&job, &settings, MIDNIGHT + 1, 399);
    ck_assert_int_eq(job.attaches, 1);
    ck_assert_double_eq_tol(job.cost, 2.75, 0.01);

    job.cost = 0;
    live(&job, &settings, MIDNIGHT + 400, 400);
    ck_assert_int_eq(job.attaches, 5);
    ck_assert_double_le(job.cost, 4);
}
END_TEST

/* Each pause of one rank holds them all. */
START_TEST(ranks_pause_together)
{
    static const unsigned dormants[] = {0, 22, 36, 47};
    double slowdown = 0.012;
    int64_t apart = 0;

    for (int round = 0; round < 81; round++) {
        struct job ranks[8] = {0};
        int64_t moments = 0;

        for (int64_t second = 0; second < (int64_t)12 * CYCLE; second++) {
            bool paused = false;

            for (size_t i = 0; i < COUNT_OF(ranks); i++) {
                int64_t start = 100 + 3 * (int64_t)i;

                ranks[i].slowdown = slowdown * (1 + 0.005 * (double)i);
                ranks[i].pause = 0.2 + 0.002 * (double)i;
                ranks[i].dormant = dormants[_i] + (unsigned)i;
                if (second >= start)
                    paused |=
                        pass_second(&ranks[i], &ONE_PERCENT, MIDNIGHT + second, second == start);
            }
            moments += paused && second >= (int64_t)2 * CYCLE;
        }
        slowdown *= 1.05;
        ck_assert_int_le(moments, 30);
        apart += moments > 20;
    }
    /* Of 81 slowdowns, those at which the ranks fall on both sides of a round time. */
    ck_assert_int_le(apart, 16);
}
END_TEST

START_TEST(a_step_back_of_the_clock_delays_no_period_for_long)
{
    struct job job = {.slowdown = 0.3, .pause = 0.1};

    live(&job, &ONE_PERCENT, MIDNIGHT, CYCLE);
    live(&job, &ONE_PERCENT, MIDNIGHT - DAY, CYCLE + 1);
    ck_assert_int_eq(job.attaches, 2);
}
END_TEST

static int64_t lost_ms(struct slowdown *slowdown, int64_t in_calls_ms, uint64_t kernels,
                       int64_t busy_ms)
{
    slowdown->in_calls = in_calls_ms * MILLISECOND;
    return slowdown_take(slowdown, &ONE_PERCENT,
                         (struct stream_load){kernels, busy_ms * MILLISECOND}, SECOND) /
           MILLISECOND;
}

START_TEST(time_in_calls_counts_only_while_the_gpu_is_idle)
{
    struct slowdown slowdown = {0};

    ck_assert_int_eq(lost_ms(&slowdown, 300, 0, 0), 600);
    ck_assert_int_eq(lost_ms(&slowdown, 300, 10000, 990), 10 + 20);
    ck_assert_int_eq(lost_ms(&slowdown, 3000, 10000, 0), 1000);
    /* The records of one second come early. */
    ck_assert_int_eq(lost_ms(&slowdown, 300, 0, 1100), 0);
    ck_assert_int_eq(lost_ms(&slowdown, 300, 0, 900), 0);
    ck_assert_int_eq(lost_ms(&slowdown, 300, 0, 900), 100);
    ck_assert_int_eq(slowdown_take(&slowdown, &(struct settings){.burst_percent = 5},
                                   (struct stream_load){0}, SECOND),
                     50 * MILLISECOND);
    ck_assert_int_eq(slowdown_take(&slowdown, &(struct settings){.tier = TIER_CONTINUOUS},
                                   (struct stream_load){0, SECOND}, SECOND),
                     7 * MILLISECOND);
}
END_TEST

START_TEST(the_cost_between_periods_follows_the_cheapest_second)
{
    struct slowdown slowdown = {0};

    lost_ms(&slowdown, 300, 0, 0);
    ck_assert_uint_eq(slowdown_dormant(&slowdown), 60);
    /* The trace shows that the GPU is busy, and then pauses again. */
    lost_ms(&slowdown, 300, 10000, 965);
    lost_ms(&slowdown, 300, 0, 0);
    ck_assert_uint_eq(slowdown_dormant(&slowdown), 3);

    slowdown_begin_period(&slowdown);
    ck_assert_uint_eq(slowdown_dormant(&slowdown), 0);
    for (int part = 0; part < 10; part++) {
        slowdown.in_calls = part % 5 ? 25 * MILLISECOND : 0;
        slowdown_take(&slowdown, &ONE_PERCENT, (struct stream_load){0}, SECOND / 10);
    }
    ck_assert_uint_eq(slowdown_dormant(&slowdown), 40);
}
END_TEST

START_TEST(work_that_spans_intervals_counts_in_full)
{
    struct slowdown slowdown = {.own_work = 2300 * MILLISECOND};

    ck_assert_int_eq(lost_ms(&slowdown, 0, 0, 0), 1000);
    ck_assert_int_eq(lost_ms(&slowdown, 0, 0, 0), 1000);
    ck_assert_int_eq(lost_ms(&slowdown, 50, 0, 0), 400);
    ck_assert_int_eq(lost_ms(&slowdown, 0, 0, 0), 0);
}
END_TEST

START_TEST(a_resident_kernel_does_not_make_the_gpu_busy)
{
    static struct streams streams;

    streams_init(&streams);
    streams_add_kernel(&streams, 3, 1, 1000000);
    for (int64_t start = 1000; start <= 5000; start += 1000)
        streams_add_kernel(&streams, 7, start, start + 10);

    struct stream_load load = streams_take_load(&streams);
    ck_assert_uint_eq(load.kernels, 6);
    ck_assert_int_eq(load.main_busy, 50);
    ck_assert_uint_eq(streams_take_load(&streams).kernels, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_day_stays_within_the_limit_and_uses_half_of_it, 0, 90);
    tcase_add_test(tests, a_job_that_loses_the_whole_limit_between_periods_gets_every_other_one);
    tcase_add_loop_test(tests, a_job_that_loses_little_between_periods_keeps_three_in_four_whole, 0,
                        15);
    tcase_add_test(tests, a_cheap_job_is_attached_once);
    tcase_add_test(tests, a_quiet_time_is_not_saved_up);
    tcase_add_test(tests, cycles_are_left_out_where_an_attach_costs_more_than_one_allows);
    tcase_add_test(tests, a_slow_first_attach_takes_the_share_of_four_short_cycles);
    tcase_add_loop_test(tests, ranks_pause_together, 0, 4);
    tcase_add_test(tests, a_step_back_of_the_clock_delays_no_period_for_long);
    tcase_add_test(tests, time_in_calls_counts_only_while_the_gpu_is_idle);
    tcase_add_test(tests, the_cost_between_periods_follows_the_cheapest_second);
    tcase_add_test(tests, work_that_spans_intervals_counts_in_full);
    tcase_add_test(tests, a_resident_kernel_does_not_make_the_gpu_busy);
}
