#include "protocol/base/memory.h"

#include "protocol/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void memory_exhausted(void)
{
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    abort();
}

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *must_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *must_memdup(const void *bytes, size_t count, size_t size)
{
    void *copy = must_calloc(count, size);

    if (count > 0)
        memcpy(copy, bytes, count * size);
    return copy;
}

char *must_strdup(const char *text)
{
    return checked(strdup(text));
}

char *must_vasprintf(const char *format, va_list arguments)
{
    char *text;

    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *must_asprintf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = must_vasprintf(format, arguments);
    va_end(arguments);
    return text;
}

char *must_vasprintf_escaped(const char *format, va_list arguments)
{
    char *text = must_vasprintf(format, arguments);
    struct buffer shown = {0};

    text_escape(&shown, span_of(text));
    free(text);
    return must_buffer_string(&shown);
}

void *must_grow(void *array, size_t *capacity, size_t count, size_t size)
{
    if (array && count <= *capacity)
        return array;

    size_t wanted = *capacity * 2 > count ? *capacity * 2 : count + 8;
    char *grown = checked(reallocarray(array, wanted, size));
    memset(grown + *capacity * size, 0, (wanted - *capacity) * size);
    *capacity = wanted;
    return grown;
}

char *must_buffer_string(struct buffer *buffer)
{
    buffer_append(buffer, "", 1);
    char *text = checked(buffer->failed ? NULL : buffer->data);
    *buffer = (struct buffer){0};
    return text;
}
