/* What doctor concludes from the kernel module's parameters and the process's capabilities. */
#include "client/doctor/permission.h"
#include "tests/unit/check_main.h"

static const struct {
    const char *parameters;
    const char *status;
    enum permission permission;
} cases[] = {
    {"", "CapEff:\t000001ffffffffff\n", PERMISSION_UNKNOWN},
    {"Mobile: 1\nRmProfilingAdminOnly: 0\n", "CapEff:\t0000000000000000\n", PERMISSION_EVERYONE},
    {"RmProfilingAdminOnly: 1\n", "CapPrm:\t000001ffffffffff\nCapEff:\t00000000a80425fb\n",
     PERMISSION_DENIED},
    {"RmProfilingAdminOnly: 1\n", "CapEff:\t0000000000200000\n", PERMISSION_PRIVILEGED},
    {"RmProfilingAdminOnly: 1\n", "CapEff:\t0000004000000000\n", PERMISSION_PRIVILEGED},
};

START_TEST(sampling_is_allowed_by_the_module_or_by_a_capability)
{
    ck_assert_int_eq(permission_judge(span_of(cases[_i].parameters), span_of(cases[_i].status)),
                     cases[_i].permission);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sampling_is_allowed_by_the_module_or_by_a_capability, 0,
                        sizeof(cases) / sizeof(cases[0]));
}
