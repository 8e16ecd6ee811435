/*
 * The C library cannot do this on a job's thread: wcrtomb() follows the job's locale, and
 * iconv_open() reads the environment and may call the loader.
 */
#ifndef PCSAMP_INJECT_UTIL_UTF8_H
#define PCSAMP_INJECT_UTIL_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Writes at most four bytes, and returns their number. */
static inline size_t utf8_encode(uint32_t point, char *out)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

    for (size_t i = size; i-- > 1; point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(leads[size] | point);
    return size;
}

#endif
