/* What a fuzz target supplies, and what it may use. README.md has the method. */
#ifndef PCSAMP_FUZZ_H
#define PCSAMP_FUZZ_H

#include "protocol/base/buffer.h"

/* Each target defines this. It returns whether the decoder accepted the bytes. */
bool fuzz_decode(const uint8_t *bytes, size_t size);

/* A promise of the decoder's. Breaking it is a finding, like a crash. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* A file in memory, for a decoder that takes a path or a descriptor. */
struct fuzz_file {
    int fd; /* at the start */
    char path[32];
};

struct fuzz_file fuzz_file_create(const void *bytes, size_t size);
void fuzz_file_destroy(struct fuzz_file *file);

/* A copy with no room after it, so that AddressSanitizer sees a read past its end. */
struct buffer fuzz_copy(const void *bytes, size_t size);
/* The whole of a file. */
struct buffer fuzz_read(int fd);
bool fuzz_equal(const struct buffer *a, const struct buffer *b);

#endif
