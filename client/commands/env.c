#include "client/commands/commands.h"
#include "client/run/injection.h"
#include "protocol/base/arguments.h"
#include "protocol/base/locate.h"
#include "protocol/protocol.h"
#include "protocol/wire/socket.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Quoted only where a shell needs it, so that ordinary lines also suit an environment file. */
static void print_assignment(const char *name, const char *value)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    bool quoted = value[strspn(value, plain)] != '\0';

    printf("export %s=%s", name, quoted ? "'" : "");
    for (; *value; value++) {
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    }
    puts(quoted ? "'" : "");
}

static void print_and_free(const char *name, char *value)
{
    print_assignment(name, value);
    free(value);
}

int command_env(struct options *options)
{
    struct error error;
    char *library = locate_part(PART_LIBRARY, &error);

    if (!library)
        return complain(STATUS_FAILED, "%s", error.text);
    socket_path_make_absolute(options->socket);
    print_assignment(ENV_INJECTION, library);
    print_assignment(ENV_NVTX_INJECTION, library);
    print_assignment(ENV_SOCKET, options->socket);
    free(library);

    char *gate = injection_find_gate(&error);
    if (!gate)
        return complain(STATUS_DONE, "jobs can be attached only as they start: %s", error.text);
    print_and_free(ENV_PRELOAD, injection_preload(gate));
    print_and_free(ENV_ASAN, injection_asan_options());
    free(gate);
    return STATUS_DONE;
}
