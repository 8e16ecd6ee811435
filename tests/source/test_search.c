/* The search's bound, which takes too many files to reach through pcsampctl. */
#include "client/sources/search.h"
#include "tests/unit/check_main.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char directory[] = "/tmp/pcsamp-search-XXXXXX";
static char found[256];

static void set_up(void)
{
    memset(directory + sizeof(directory) - 7, 'X', 6);
    ck_assert_ptr_nonnull(mkdtemp(directory));
    ck_assert_int_eq(chdir(directory) | mkdir("a", 0700) | mkdir("a/b", 0700), 0);
    ck_assert_int_eq(close(creat("k", 0600)) | close(creat("a/k", 0600)), 0);
    ck_assert_int_eq(close(creat("a/b/k", 0600)), 0);
}

static void tear_down(void)
{
    ck_assert_int_eq(unlink("a/b/k") | unlink("a/k") | unlink("k"), 0);
    ck_assert_int_eq(rmdir("a/b") | rmdir("a") | chdir("/") | rmdir(directory), 0);
}

static void *want_all(void *argument, const char *name)
{
    (void)name;
    return argument;
}

static void note(void *list, const char *path, const struct stat *status, bool named)
{
    size_t length = strlen(list);

    (void)status;
    snprintf((char *)list + length, sizeof(found) - length, "%s%s ", path, named ? "!" : "");
}

static bool is_cut_short(const char *path, size_t entries_max)
{
    struct search search = {want_all, note, found, entries_max, false};
    struct error error;

    found[0] = '\0';
    ck_assert_int_eq(search_path(&search, path, &error), 0);
    return search.cut_short;
}

START_TEST(takes_the_nearest_files_first_and_says_when_it_stops)
{
    ck_assert(!is_cut_short(".", 5));
    ck_assert_str_eq(found, "k a/k a/b/k ");
    ck_assert(is_cut_short(".", 4));
    ck_assert_str_eq(found, "k a/k ");
    ck_assert(is_cut_short(".", 2));
    ck_assert_str_eq(found, "k ");
}

START_TEST(takes_a_named_file_whatever_the_bound)
{
    ck_assert(!is_cut_short("a/k", 0));
    ck_assert_str_eq(found, "a/k! ");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, takes_the_nearest_files_first_and_says_when_it_stops);
    tcase_add_test(tests, takes_a_named_file_whatever_the_bound);
}
