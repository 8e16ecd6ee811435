#include "inject/control/overhead.h"

#include "protocol/base/clock.h"

#include <sys/param.h>

static int64_t earned_in(unsigned limit, int64_t time)
{
    return time / OVERHEAD_ANY * limit;
}

/* A power of two, so that the cycles of a rank that leaves out more are among the others'. */
static int64_t cycles_that_pay(int64_t earned, int64_t cost)
{
    int64_t cycles = 1;

    while (earned * cycles < cost)
        cycles *= 2;
    return cycles;
}

unsigned overhead_headroom(const struct settings *settings, unsigned dormant)
{
    return MIN(dormant, settings->max_overhead / 2);
}

/* It borrows from later cycles until an attach and a detach take no more than half. */
static int64_t allowance(const struct overhead *overhead, const struct settings *settings)
{
    int64_t earned = earned_in(settings->max_overhead, settings_cycle(settings));

    return earned * cycles_that_pay(earned, 4 * overhead->reserve);
}

static bool is_paid(const struct overhead *overhead, const struct settings *settings,
                    unsigned dormant, int64_t now)
{
    /* For each of four periods in a row: it is taken if at least so many of them are paid for. */
    static const int64_t needed[] = {1, 3, 2, 4};
    unsigned limit = settings->max_overhead;
    int64_t cycle = settings_cycle(settings);
    int64_t cycles = cycles_that_pay(earned_in(limit, cycle), overhead->spent);
    int64_t for_four = 4 * cycles * earned_in(limit - overhead_headroom(settings, dormant), cycle);

    return now / cycle % cycles == 0 &&
           needed[now / cycle / cycles % 4] * overhead->spent <= for_four &&
           earned_in(limit, now - overhead->since) >= overhead->spent;
}

bool overhead_begin(struct overhead *overhead, const struct settings *settings, unsigned dormant,
                    int64_t now)
{
    /* After a step back of the clock, the debt would be waited out twice. */
    overhead->since = MIN(overhead->since, now);
    if (!is_paid(overhead, settings, dormant, now))
        return false;
    *overhead = (struct overhead){.since = now, .last_decision = now};
    return true;
}

void overhead_renew(struct overhead *overhead, const struct settings *settings, int64_t now)
{
    overhead->spent -=
        MIN(overhead->spent, earned_in(settings->max_overhead, MAX(0, now - overhead->since)));
    overhead->since = now;
    overhead->next_decision = 0;
}

void overhead_spend(struct overhead *overhead, int64_t paused, int64_t slowdown)
{
    overhead->spent += paused + slowdown;
    overhead->slowdown += slowdown;
    overhead->reserve = MAX(overhead->reserve, paused);
}

/* From a cycle's start: 1, 2, 3, 4, 6, 8, 12, 16 s and so on, up to the end of its duty. */
static int64_t next_round_time(const struct settings *settings, int64_t age, int64_t now)
{
    int64_t cycle = settings_cycle(settings);
    int64_t end = settings->duty.on_ms ? settings->duty.on_ms * MILLISECOND : cycle;
    int64_t offset = now % cycle;
    int64_t step = SECOND;

    while (4 * step <= age + SECOND / 2)
        step *= 2;
    return now - offset + MIN(end, (offset / step + 1) * step);
}

bool overhead_is_spent(struct overhead *overhead, const struct settings *settings, int64_t now)
{
    int64_t left = allowance(overhead, settings) - overhead->spent - overhead->reserve;
    int64_t watched = now - overhead->last_decision;

    if (now < overhead->next_decision || watched < SECOND / 2)
        return left < 0;

    double rate = (double)overhead->slowdown / (double)watched;
    overhead->next_decision = next_round_time(settings, now - overhead->since, now);
    overhead->last_decision = now;
    overhead->slowdown = 0;
    return rate * (double)(overhead->next_decision - now) > (double)left;
}
