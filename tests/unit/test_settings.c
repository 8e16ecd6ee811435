/* The parsers of tiers, tags and times, and duties. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "protocol/base/clock.h"
#include "protocol/base/duration.h"
#include "protocol/base/memory.h"
#include "protocol/settings/duty.h"
#include "protocol/settings/tags.h"
#include "protocol/settings/tier.h"
#include "tests/unit/check_main.h"

static const struct {
    const char *flag, *variable;
    enum tier tier;
    const char *refusal;
} tiers[] = {
    {NULL, NULL, TIER_NOT_GIVEN, NULL},
    {" ", ",\r", TIER_NOT_GIVEN, NULL},
    {"off", "0", TIER_OFF, NULL},
    {"Continuous", " 1\r\n", TIER_CONTINUOUS, NULL},
    {NULL, "'serialized';2+SERIALIZED\t2", TIER_SERIALIZED, NULL},
    {"continuous,serialized", NULL, TIER_OFF, "two tiers"},
    {"serialized+continuous", NULL, TIER_OFF, "two tiers"},
    {NULL, "off;1", TIER_OFF, "two tiers"},
    {NULL, "1 1 2", TIER_OFF, "two tiers"},
    {"BOTH", NULL, TIER_OFF, "two tiers"},
    {"1", "2", TIER_OFF, "says continuous, but"},
    {"2", "off", TIER_OFF, "says serialized, but"},
    {"cont", NULL, TIER_OFF, "is no tier"},
    {"continuous", "12", TIER_OFF, "is no tier"},
    {"1,\033[2J", NULL, TIER_OFF, "\\x1b[2J\" is no tier"},
};

START_TEST(a_tier_is_settled_or_refused_and_off)
{
    enum tier tier = TIER_SERIALIZED;
    struct error error;
    int result = tier_resolve(span_of(tiers[_i].flag), span_of(tiers[_i].variable), &tier, &error);

    ck_assert_int_eq(tier, tiers[_i].tier);
    ck_assert_int_eq(result, tiers[_i].refusal ? -EINVAL : 0);
    if (tiers[_i].refusal) {
        ck_assert_ptr_nonnull(strstr(error.text, tiers[_i].refusal));
        ck_assert_ptr_nonnull(strstr(error.text, "COLLECTION_MODE"));
    }
}
END_TEST

START_TEST(only_serialized_needs_an_acknowledgement)
{
    struct error error;

    ck_assert_int_eq(tier_check_acknowledged(TIER_CONTINUOUS, false, &error), 0);
    ck_assert_int_eq(tier_check_acknowledged(TIER_SERIALIZED, true, &error), 0);
    ck_assert_int_eq(tier_check_acknowledged(TIER_SERIALIZED, false, &error), -EPERM);
    for (size_t i = 0; i < TIER_PERTURBATIONS; i++)
        ck_assert_ptr_nonnull(strstr(error.text, tier_perturbations[i]));
}
END_TEST

START_TEST(tags_are_kept_up_to_their_limits)
{
    struct tags tags = {0};
    struct error error;
    char text[512];

    snprintf(text, sizeof(text), "%0*d=%0*d", TAG_KEY_MAX, 0, TAG_VALUE_MAX, 0);
    ck_assert_int_eq(tags_add(&tags, span_of(text), &error), 0);
    ck_assert_uint_eq(strlen(tags.items[0].value), TAG_VALUE_MAX);
    snprintf(text, sizeof(text), "%0*d=v,k=%0*d,a b=v,=v,k=", TAG_KEY_MAX + 1, 0, TAG_VALUE_MAX + 1,
             0);
    ck_assert_uint_eq(tags_add_list(&tags, span_of(text), &error), 5);

    for (int i = 1; i <= TAGS_MAX; i++) {
        snprintf(text, sizeof(text), "k%d=v", i);
        ck_assert_int_eq(tags_add(&tags, span_of(text), &error), i < TAGS_MAX ? 0 : -EINVAL);
    }
    ck_assert_int_eq(tags_add(&tags, span_of("k1=a=b"), &error), 0);
    ck_assert_str_eq(tags.items[1].value, "a=b");
    tags_release(&tags);
}
END_TEST

static const struct {
    const char *text;
    int64_t milliseconds; /* negative: refused */
} durations[] = {
    {"30", 30000},
    {"0", 0},
    {"500ms", 500},
    {"1.5s", 1500},
    {".25 S", 250},
    {"0.29s", 290},
    {"\xef\xbb\xbf \"2 Min\"\r\n", 120000},
    {"1h30m", 5400000},
    {"1 hour 5 seconds", 3605000},
    {"366d", 31622400000},
    {"", -1},
    {"s", -1},
    {"1h30", -1},
    {"-1s", -1},
    {"1..5s", -1},
    {"1.2.3s", -1},
    {"1e3", -1},
    {"366d1ms", -1},
    {"99999999999999999999999s", -1},
};

START_TEST(a_duration_is_read_as_typed)
{
    uint64_t milliseconds = 0;
    bool valid = duration_parse(span_of(durations[_i].text), &milliseconds);

    ck_assert_int_eq(valid ? (int64_t)milliseconds : -1, durations[_i].milliseconds);
}
END_TEST

START_TEST(spells_begin_at_multiples_of_the_cycle)
{
    struct duty duty = {2000, 60000};
    int64_t minute = SECOND * 60 * 29000000;
    int64_t left;

    ck_assert(duty_is_on(duty, minute, &left) && left == 2 * SECOND);
    ck_assert(duty_is_on(duty, minute + 2 * SECOND - 1, &left) && left == 1);
    ck_assert(!duty_is_on(duty, minute + 2 * SECOND, &left) && left == 58 * SECOND);
    ck_assert(!duty_is_on(duty, minute - 1, &left) && left == 1);
    ck_assert(duty_is_on((struct duty){0}, minute + 5 * SECOND, &left) && left == INT64_MAX);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_duration_is_read_as_typed, 0, COUNT_OF(durations));
    tcase_add_test(tests, spells_begin_at_multiples_of_the_cycle);
    tcase_add_loop_test(tests, a_tier_is_settled_or_refused_and_off, 0, COUNT_OF(tiers));
    tcase_add_test(tests, only_serialized_needs_an_acknowledgement);
    tcase_add_test(tests, tags_are_kept_up_to_their_limits);
}
