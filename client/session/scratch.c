#include "client/session/scratch.h"

#include "client/remote/hosts.h"
#include "protocol/base/memory.h"
#include "protocol/wire/socket.h"

#include <stdlib.h>
#include <string.h>

char *scratch_make(void)
{
    const char *parents[] = {getenv("TMPDIR"), "/tmp", getenv("XDG_RUNTIME_DIR"), "/dev/shm"};

    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || !socket_is_forwardable(parents[i]))
            continue;
        char *directory = must_asprintf("%s/pcsamp-XXXXXX", parents[i]);
        if (strlen(directory) + strlen(SCRATCH_SOCKET) <= SOCKET_PATH_MOST && mkdtemp(directory))
            return directory;
        free(directory);
    }
    return NULL;
}
