/* What the library learns of other libraries from the disk, against the loader's own answers. */
#include "inject/loader/library_file.h"
#include "inject/loader/search_path.h"
#include "protocol/base/text.h"
#include "tests/unit/check_main.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define CACHE "/etc/ld.so.cache"

/* A file in memory that a test may spoil. */
struct copy {
    int descriptor;
    off_t size;
    char path[32];
};

static const char *loaded_path(const char *name)
{
    struct link_map *map;
    void *library = dlopen(name, RTLD_LAZY);

    ck_assert(library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0);
    return map->l_name;
}

static struct copy copy_of(const char *path)
{
    struct copy copy = {.descriptor = memfd_create("copy", 0)};
    int original = open(path, O_RDONLY);

    copy.size = sendfile(copy.descriptor, original, NULL, INT_MAX / 2);
    ck_assert(copy.size > 0);
    close(original);
    snprintf(copy.path, sizeof(copy.path), "/proc/self/fd/%d", copy.descriptor);
    return copy;
}

static void keep_first(const char *path, void *first)
{
    if (!*(char *)first && access(path, F_OK) == 0)
        span_copy(span_of(path), first, PATH_MAX);
}

START_TEST(exports_and_names)
{
    struct library_file libm;
    struct library_file libc;

    ck_assert_ptr_null(library_file_read(&libm, loaded_path("libm.so.6")));
    ck_assert_ptr_null(library_file_read(&libc, loaded_path("libc.so.6")));
    ck_assert_str_eq(library_file_text(&libm, DT_SONAME, 0), "libm.so.6");
    ck_assert_str_eq(library_file_text(&libm, DT_NEEDED, 0), "libc.so.6");
    ck_assert_ptr_null(library_file_text(&libm, DT_SONAME, 1));
    ck_assert(library_file_exports(&libc, "fputs"));
    /* libm only imports it. */
    ck_assert(!library_file_exports(&libm, "fputs"));
    ck_assert_ptr_null(library_file_lacks(&libm, &libm));
    ck_assert(library_file_exports(&libm, library_file_lacks(&libc, &libm)));
    library_file_release(&libc);
    library_file_release(&libm);
}
END_TEST

START_TEST(a_library_that_is_cut_anywhere_is_refused)
{
    struct copy copy = copy_of(loaded_path("libdl.so.2"));
    struct library_file file;

    for (off_t size = copy.size - 1; size >= 0; size -= 61) {
        ck_assert(ftruncate(copy.descriptor, size) == 0);
        ck_assert_ptr_nonnull(library_file_read(&file, copy.path));
    }
}
END_TEST

START_TEST(a_spoilt_library_is_read_within_bounds)
{
    struct copy copy = copy_of(loaded_path("libdl.so.2"));
    struct library_file file;
    unsigned refused = 0;
    unsigned nameless = 0;

    for (off_t at = 0; at + 4 <= copy.size; at += 4) {
        uint32_t before;

        ck_assert(pread(copy.descriptor, &before, 4, at) == 4);
        ck_assert(pwrite(copy.descriptor, "\xff\xff\xff\x7f", 4, at) == 4);
        if (library_file_read(&file, copy.path))
            refused++;
        else if (!library_file_text(&file, DT_SONAME, 0))
            nameless++;
        ck_assert_ptr_null(library_file_lacks(&file, &file));
        library_file_release(&file);
        ck_assert(pwrite(copy.descriptor, &before, 4, at) == 4);
    }
    ck_assert(refused > 0 && nameless > 0);
}
END_TEST

START_TEST(the_search_finds_what_the_loader_does)
{
    char first[PATH_MAX] = "";

    search_path_each("libm.so.6", getenv("LD_LIBRARY_PATH"), keep_first, first);
    ck_assert_str_eq(first, loaded_path("libm.so.6"));
}
END_TEST

START_TEST(a_cache_is_read_whole_or_cut)
{
    struct copy copy = copy_of(CACHE);
    char first[PATH_MAX] = "";

    search_path_each_cached(copy.path, "libm.so.6", keep_first, first);
    ck_assert_str_eq(text_basename(first), "libm.so.6");
    for (off_t size = copy.size; size > 0;) {
        size = size * 9 / 10;
        first[0] = '\0';
        ck_assert(ftruncate(copy.descriptor, size) == 0);
        search_path_each_cached(copy.path, "libm.so.6", keep_first, first);
    }
    ck_assert_str_eq(first, "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, exports_and_names);
    tcase_add_test(tests, a_library_that_is_cut_anywhere_is_refused);
    tcase_add_test(tests, a_spoilt_library_is_read_within_bounds);
    tcase_add_test(tests, the_search_finds_what_the_loader_does);
    tcase_add_test(tests, a_cache_is_read_whole_or_cut);
}
