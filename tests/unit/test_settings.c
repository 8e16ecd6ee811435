/* The tier parser and tags. */
#include <errno.h>
#include <stdio.h>

#include "protocol/base/memory.h"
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

    snprintf(text, sizeof(text), "%0*d=%0*d", TAG_KEY_MOST, 0, TAG_VALUE_MOST, 0);
    ck_assert_int_eq(tags_add(&tags, span_of(text), &error), 0);
    ck_assert_uint_eq(strlen(tags.items[0].value), TAG_VALUE_MOST);
    snprintf(text, sizeof(text), "%0*d=v,k=%0*d,a b=v,=v,k=", TAG_KEY_MOST + 1, 0,
             TAG_VALUE_MOST + 1, 0);
    ck_assert_uint_eq(tags_add_list(&tags, span_of(text), &error), 5);

    for (int i = 1; i <= TAGS_MOST; i++) {
        snprintf(text, sizeof(text), "k%d=v", i);
        ck_assert_int_eq(tags_add(&tags, span_of(text), &error), i < TAGS_MOST ? 0 : -EINVAL);
    }
    ck_assert_int_eq(tags_add(&tags, span_of("k1=a=b"), &error), 0);
    ck_assert_str_eq(tags.items[1].value, "a=b");
    tags_release(&tags);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_tier_is_settled_or_refused_and_off, 0, COUNT_OF(tiers));
    tcase_add_test(tests, only_serialized_needs_an_acknowledgement);
    tcase_add_test(tests, tags_are_kept_up_to_their_limits);
}
