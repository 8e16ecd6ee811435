#include "tests/cubin/samples.h"

#include <check.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct buffer sample_read(const char *directory_variable, const char *name)
{
    const char *directory = getenv(directory_variable);
    struct buffer contents = {0};
    char path[PATH_MAX];
    char chunk[BUFSIZ];

    ck_assert_msg(directory != NULL, "%s is not set; run this with meson test", directory_variable);
    snprintf(path, sizeof(path), "%s/%s", directory, name);

    FILE *file = fopen(path, "rb");
    ck_assert_msg(file != NULL, "cannot open %s", path);
    for (size_t got; (got = fread(chunk, 1, sizeof(chunk), file)) > 0;)
        buffer_append(&contents, chunk, got);
    ck_assert(!ferror(file) && !contents.failed);
    fclose(file);
    return contents;
}

uint8_t *sample_copy(const void *bytes, size_t size)
{
    uint8_t *copy = malloc(size ? size : 1);

    if (!copy)
        abort();
    return memcpy(copy, bytes, size);
}

void sample_damage(uint8_t *bytes, size_t size, unsigned seed)
{
    for (int left = 1 + rand_r(&seed) % 4; left > 0; left--) {
        size_t at = (size_t)rand_r(&seed) % size;
        int kind = rand_r(&seed) % 3;

        bytes[at] = kind == 0 ? 0 : kind == 1 ? UINT8_MAX : (uint8_t)rand_r(&seed);
    }
}
