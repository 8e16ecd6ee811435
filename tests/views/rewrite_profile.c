/* Reads a profile from standard input, and writes it to standard output as the daemon would. */
#include "protocol/base/arguments.h"
#include "protocol/profile/pprof.h"

#include <stdio.h>

int main(void)
{
    struct buffer file = {0};
    struct error error;
    char bytes[4096];
    size_t size;

    while ((size = fread(bytes, 1, sizeof(bytes), stdin)) > 0)
        buffer_append(&file, bytes, size);

    struct profile *profile = pprof_read(&file, &error);
    buffer_release(&file);
    if (!profile)
        return complain(1, "%s", error.text);
    pprof_write(profile, &file);
    fwrite(file.data, 1, file.size, stdout);
    buffer_release(&file);
    profile_destroy(profile);
    return 0;
}
