/* Inputs for the Check programs. Any failure here fails the test. */
#ifndef PCSAMP_TESTS_CUBIN_SAMPLES_H
#define PCSAMP_TESTS_CUBIN_SAMPLES_H

#include "protocol/base/buffer.h"

/* Reads `name` in the directory that the environment variable `directory_variable` names. */
struct buffer sample_read(const char *directory_variable, const char *name);
/* A copy from malloc() with no byte to spare, so that a sanitizer sees every overrun. */
uint8_t *sample_copy(const void *bytes, size_t size);
/* Overwrites a few bytes; the same `seed` picks the same ones. */
void sample_damage(uint8_t *bytes, size_t size, unsigned seed);

#endif
