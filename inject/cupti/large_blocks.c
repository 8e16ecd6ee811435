#include "inject/cupti/large_blocks.h"

#include "inject/loader/imports.h"
#include "inject/loader/loader.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BYTES_MIN = 128 << 10,
    POPULATE_WRITE = 23, /* madvise's, from Linux 5.14; an older kernel refuses it */
};

static atomic_bool giving_back;

static void *mapped(void *to, size_t size)
{
    if (size >= BYTES_MIN) {
        int saved_errno = errno;
        size_t lead = (uintptr_t)to % (size_t)getpagesize();

        madvise((char *)to - lead, lead + size, POPULATE_WRITE);
        errno = saved_errno;
    }
    return to;
}

static void *move(void *to, const void *from, size_t size)
{
    return memmove(mapped(to, size), from, size);
}

static void *fill(void *to, int byte, size_t size)
{
    return memset(mapped(to, size), byte, size);
}

static void release(void *block)
{
    size_t size = block && giving_back ? malloc_usable_size(block) : 0;

    if (size >= BYTES_MIN) {
        int saved_errno = errno;
        size_t page = (size_t)getpagesize();
        size_t lead = -(uintptr_t)block % page;

        madvise((char *)block + lead, (size - lead) / page * page, MADV_DONTNEED);
        errno = saved_errno;
    }
    free(block);
}

/* A job may replace malloc and free, and leave the C library's malloc_usable_size. */
static bool allocator_tells_sizes(void)
{
    uintptr_t teller = (uintptr_t)malloc_usable_size;
    uintptr_t start;
    uintptr_t end;

    return (uintptr_t)imports_definition(malloc_usable_size) == teller &&
           loader_module_range(imports_definition(free), &start, &end) && teller >= start &&
           teller < end;
}

void large_blocks_give_back(bool giving)
{
    giving_back = giving;
}

void large_blocks_install(void *library)
{
    imports_redirect(library, "memcpy", move);
    imports_redirect(library, "memmove", move);
    imports_redirect(library, "memset", fill);
    if (allocator_tells_sizes())
        imports_redirect(library, "free", release);
}
