/* The guard finds its place in NVIDIA's own libcupti. The simulator's shows what it then does. */
#include <dlfcn.h>
#include <stdlib.h>

#include "inject/cupti/null_guard.h"
#include "tests/unit/check_main.h"

START_TEST(the_real_cupti_is_guarded)
{
    void *cupti = dlopen(getenv("PCSAMP_LIBCUPTI"), RTLD_LAZY);

    ck_assert_ptr_nonnull(cupti);
    ck_assert(null_guard_install(cupti));
    ck_assert(!null_guard_install(dlopen("libm.so.6", RTLD_LAZY)));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_real_cupti_is_guarded);
}
