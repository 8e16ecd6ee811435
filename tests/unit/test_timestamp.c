/* Times as people type them for --since and --until. */
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "protocol/base/timestamp.h"
#include "tests/unit/check_main.h"

#include <stdlib.h>

/* 2026-03-01T10:00:00Z, which is noon in the zone of the test. */
static const int64_t NOW = 1772359200 * SECOND;

static const struct {
    const char *typed, *meant;
} moments[] = {
    {"9h", "2026-03-01T01:00:00Z"},
    {" '-1H30m'\r\n", "2026-03-01T08:30:00Z"},
    {"2 days ago", "2026-02-27T10:00:00Z"},
    {"1w", "2026-02-22T10:00:00Z"},
    {"Now", "2026-03-01T10:00:00Z"},
    {"11:15", "2026-03-01T09:15:00Z"},
    {"14:30:05", "2026-02-28T12:30:05Z"},
    {"9:00 utc", "2026-03-01T09:00:00Z"},
    {"today", "2026-02-28T22:00:00Z"},
    {"yesterday 14:30", "2026-02-28T12:30:00Z"},
    {"2026-02-03", "2026-02-02T22:00:00Z"},
    {"2026-02-03 4:05 GMT", "2026-02-03T04:05:00Z"},
    {"2026-02-03t04:05:06.789-08:00", "2026-02-03T12:05:06Z"},
    {"@1772359200.5", "2026-03-01T10:00:00Z"},
    {"1430", NULL},
    {"14.30", NULL},
    {"20260203", NULL},
    {"09:00-11:00", NULL},
    {"2026-02-03-11:30", NULL},
    {"2026-02-03 14:00-15:00", NULL},
    {"2026-02-30", NULL},
    {"03/02/2026", NULL},
    {"9999-01-01", NULL},
    {"ago", NULL},
    {"@0", NULL},
    {"", NULL},
};

START_TEST(it_is_read_as_meant_or_refused)
{
    char text[TIMESTAMP_TEXT_SIZE];
    struct error error;
    int64_t moment;

    setenv("TZ", "EET-2", 1);
    tzset();
    int result = timestamp_option("--since", moments[_i].typed, NOW, &moment, &error);
    ck_assert_pstr_eq(result == 0 ? timestamp_format(text, moment) : NULL, moments[_i].meant);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, it_is_read_as_meant_or_refused, 0, COUNT_OF(moments));
}
