/* cubin_trim() as a filter, for the Python tests. */
#include "inject/cubin/cubin_trim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    struct buffer cubin = {0};
    struct buffer trimmed = {0};
    char chunk[BUFSIZ];

    for (size_t got; (got = fread(chunk, 1, sizeof(chunk), stdin)) > 0;)
        buffer_append(&cubin, chunk, got);

    int status = cubin_trim(cubin.data, cubin.size, SIZE_MAX, &trimmed);
    if (status == 0)
        fwrite(trimmed.data, 1, trimmed.size, stdout);
    else
        fprintf(stderr, "trim-cubin: %s\n", strerror(-status));
    buffer_release(&trimmed);
    buffer_release(&cubin);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
