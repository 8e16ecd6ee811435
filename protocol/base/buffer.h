/*
 * A growable run of bytes. A zeroed struct is an empty buffer. Running out of memory sets `failed`
 * and turns later appends into no-ops, so a writer checks once, at the end. Safe for the injected
 * library: nothing here aborts.
 */
#ifndef PCSAMP_PROTOCOL_BASE_BUFFER_H
#define PCSAMP_PROTOCOL_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Makes room for `extra` bytes after the contents and returns their address, or NULL. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
/* Appends text and keeps a NUL after the contents, outside `size`. */
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Removes the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
/* Cuts the contents back to `size` bytes and forgets a failure. */
void buffer_truncate(struct buffer *buffer, size_t size);
/* Frees the memory and leaves an empty buffer. */
void buffer_release(struct buffer *buffer);

#endif
