#include "protocol/base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

struct span file_read_start(char *text, size_t capacity, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity);
    if (fd >= 0)
        close(fd);
    return (struct span){text, size > 0 ? (size_t)size : 0};
}

struct span file_field(struct span text, const char *key)
{
    while (text.size > 0) {
        struct span line = span_split(&text, "\n");

        if (span_equals(span_split(&line, ": "), key))
            return span_tidy(line);
    }
    return text;
}
