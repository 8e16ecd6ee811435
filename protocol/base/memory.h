/*
 * Allocation for the daemon and the client, which end with a message when memory runs out.
 * The injected library must never do that, and does not link this.
 */
#ifndef PCSAMP_PROTOCOL_BASE_MEMORY_H
#define PCSAMP_PROTOCOL_BASE_MEMORY_H

#include "protocol/base/buffer.h"

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void memory_exhausted(void);

/* Zeroed; never NULL, even for a count of 0. */
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_memdup(const void *bytes, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_strdup(const char *text) __attribute__((returns_nonnull));
char *must_vasprintf(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
char *must_asprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* Formats, and then escapes as text_escape() does. */
char *must_vasprintf_escaped(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));
/* Grows `array` to hold at least `count` elements, zeroing the new ones. */
void *must_grow(void *array, size_t *capacity, size_t count, size_t size)
    __attribute__((returns_nonnull));
/* Takes the contents out of a buffer, as a string for the caller to free. */
char *must_buffer_string(struct buffer *buffer) __attribute__((returns_nonnull));

#endif
