#include "inject/control/alternation.h"
#include "protocol/base/clock.h"
#include "tests/unit/check_main.h"

/* A process as the library drives it, tick by tick. */
struct job {
    double busy, non_user; /* shares of the time, and of the samples under the trace */
    struct alternation alternation;
    struct alternation_reading reading;
    int64_t untraced;
    int pauses;
};

static struct job begin(double busy, double non_user)
{
    struct job job = {busy, non_user, .reading = {.tracing = true, .sampling = true}};

    alternation_begin(&job.alternation, job.reading);
    return job;
}

static void run(struct job *job, int64_t time)
{
    const int64_t tick = 50 * MILLISECOND;
    struct alternation_reading *reading = &job->reading;

    for (; time > 0; time -= tick) {
        double work = job->busy * (double)tick;

        reading->now += tick;
        reading->work_ns += (int64_t)work;
        reading->non_user_ns += reading->tracing ? (int64_t)(work * job->non_user) : 0;
        job->untraced += reading->tracing ? 0 : tick;

        bool trace = alternation_wants_trace(&job->alternation, *reading);
        job->pauses += reading->tracing && !trace;
        reading->tracing = trace;
    }
}

START_TEST(a_job_without_skew_is_traced_throughout)
{
    struct job job = begin(1, 0.015);

    run(&job, 600 * SECOND);
    ck_assert_int_eq(job.pauses, 0);
}
END_TEST

START_TEST(pauses_come_early_and_then_rarely)
{
    struct job job = begin(1, 0.3);

    run(&job, SECOND / 2);
    ck_assert_int_eq(job.untraced, 300 * MILLISECOND);
    run(&job, 3600 * SECOND);
    ck_assert_int_eq(job.pauses, 10);
    ck_assert_int_lt(job.untraced, 18 * SECOND);
}
END_TEST

START_TEST(neither_idle_time_nor_long_kernels_put_off_the_first_pause)
{
    struct job job = begin(0, 0);

    run(&job, 100 * SECOND);
    job.busy = 1;
    run(&job, 100 * SECOND);
    job.non_user = 0.1;
    run(&job, 200 * MILLISECOND);
    ck_assert_int_eq(job.pauses, 1);
}
END_TEST

START_TEST(a_pause_ends_when_the_job_idles_or_loses_its_sampler)
{
    struct job job = begin(1, 0.3);

    run(&job, 100 * MILLISECOND);
    ck_assert(!job.reading.tracing);
    job.busy = 0;
    job.reading.sampling = _i;
    run(&job, 60 * SECOND);
    ck_assert_int_eq(job.untraced, _i ? 4050 * MILLISECOND : 50 * MILLISECOND);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_job_without_skew_is_traced_throughout);
    tcase_add_test(tests, pauses_come_early_and_then_rarely);
    tcase_add_test(tests, neither_idle_time_nor_long_kernels_put_off_the_first_pause);
    tcase_add_loop_test(tests, a_pause_ends_when_the_job_idles_or_loses_its_sampler, 0, 2);
}
