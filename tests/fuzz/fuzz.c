#include "tests/fuzz/fuzz.h"

#include "protocol/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_decode(bytes, size);
    return 0;
}

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: required: %s\n", file, line, condition);
    abort();
}

struct fuzz_file fuzz_file_create(const void *bytes, size_t size)
{
    struct fuzz_file file = {.fd = memfd_create("fuzz", MFD_CLOEXEC)};

    REQUIRE(file.fd >= 0);
    REQUIRE(size == 0 || pwrite(file.fd, bytes, size, 0) == (ssize_t)size);
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    return file;
}

void fuzz_file_destroy(struct fuzz_file *file)
{
    close(file->fd);
}

struct buffer fuzz_copy(const void *bytes, size_t size)
{
    return (struct buffer){.data = must_memdup(bytes, size, 1), .size = size, .capacity = size};
}

struct buffer fuzz_read(int fd)
{
    struct stat status;

    REQUIRE(fstat(fd, &status) == 0);

    size_t size = (size_t)status.st_size;
    struct buffer contents = {.data = must_calloc(size, 1), .size = size, .capacity = size};
    REQUIRE(pread(fd, contents.data, size, 0) == status.st_size);
    return contents;
}

bool fuzz_equal(const struct buffer *a, const struct buffer *b)
{
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}
