#include "client/session/scratch.h"

#include "protocol/base/memory.h"
#include "protocol/wire/socket.h"

#include <stdlib.h>
#include <string.h>

bool socket_is_forwardable(const char *path)
{
    for (const char *c = path; *c; c++) {
        if ((unsigned char)*c < ' ' || strchr(":%$\\[]", *c))
            return false;
    }
    return path[0] == '/' && strlen(path) <= SOCKET_PATH_MAX;
}

char *scratch_make(void)
{
    const char *parents[] = {getenv("TMPDIR"), "/tmp", getenv("XDG_RUNTIME_DIR"), "/dev/shm"};

    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || !socket_is_forwardable(parents[i]))
            continue;
        char *directory = must_asprintf("%s/pcsamp-XXXXXX", parents[i]);
        if (strlen(directory) + strlen(SCRATCH_SOCKET) <= SOCKET_PATH_MAX && mkdtemp(directory))
            return directory;
        free(directory);
    }
    return NULL;
}
