/* A library's large writes have their pages mapped first, and its large blocks give them back. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inject/cupti/large_blocks.h"
#include "tests/unit/check_main.h"

enum {
    SIZE = 1 << 20
};

static char *advised, *advised_end;

/* As a kernel before 5.14. */
int madvise(void *addr, size_t len, int advice)
{
    (void)advice;
    advised = addr;
    advised_end = advised + len;
    errno = EINVAL;
    return -1;
}

START_TEST(only_the_pages_of_a_large_write_are_mapped)
{
    static char from[SIZE];
    static const char *const names[] = {"copy", "move", "fill"};
    void *library = dlopen(getenv("PCSAMP_COPIER"), RTLD_LAZY);
    void *(*write_bytes)(void *, const void *, size_t) = dlsym(library, names[_i]);
    char *page =
        mmap(NULL, (size_t)2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memset(from, 7, SIZE);
    large_blocks_install(library);
    advised = NULL;
    write_bytes(page + 100, from, 1000);
    ck_assert_ptr_null(advised);

    errno = 0;
    ck_assert_ptr_eq(write_bytes(page + 100, from, SIZE), page + 100);
    ck_assert_int_eq(errno, 0);
    ck_assert(advised == page && advised_end == page + 100 + SIZE);
    ck_assert(memcmp(page + 100, from, SIZE) == 0 && !page[99] && !page[100 + SIZE]);
}
END_TEST

START_TEST(only_the_inner_pages_of_a_large_block_are_given_back)
{
    void *library = dlopen(getenv("PCSAMP_COPIER"), RTLD_LAZY);
    void (*drop)(void *) = dlsym(library, "drop");
    void (*volatile own_free)(void *) = free;
    char *block = malloc(SIZE);
    uintptr_t start = (uintptr_t)block;
    uintptr_t end = start + malloc_usable_size(block);
    uintptr_t page = (uintptr_t)getpagesize();

    own_free(malloc(1));
    large_blocks_install(library);
    advised = NULL;
    drop(malloc(SIZE));
    large_blocks_give_back(true);
    drop(malloc(1000));
    drop(NULL);
    ck_assert_ptr_null(advised);
    drop(block);
    large_blocks_give_back(false);
    ck_assert_uint_eq((uintptr_t)advised, (start + page - 1) / page * page);
    ck_assert_uint_eq((uintptr_t)advised_end, end / page * page);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, only_the_inner_pages_of_a_large_block_are_given_back);
    tcase_add_loop_test(tests, only_the_pages_of_a_large_write_are_mapped, 0, 3);
}
