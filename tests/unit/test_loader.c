/* Whether a module is still the one that a frame was recorded in. */
#include "inject/loader/loader.h"
#include "tests/unit/check_main.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

static struct loader_counts before_an_unload(void)
{
    struct loader_counts counts = loader_count();

    counts.unloads--;
    return counts;
}

START_TEST(an_old_module_outlasts_the_unloading_of_another)
{
    Dl_info libc;

    ck_assert(dladdr(stdout, &libc));
    ck_assert(loader_has_kept(before_an_unload(), (uintptr_t)stdout, (uintptr_t)libc.dli_fbase));
}
END_TEST

START_TEST(one_that_is_mapped_and_not_yet_listed_is_new)
{
    void *mapped = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    ck_assert(mapped != MAP_FAILED);
    ck_assert(!loader_has_kept(before_an_unload(), (uintptr_t)mapped + 16, (uintptr_t)mapped));
    munmap(mapped, 4096);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_old_module_outlasts_the_unloading_of_another);
    tcase_add_test(tests, one_that_is_mapped_and_not_yet_listed_is_new);
}
