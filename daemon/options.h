/* pcsampd's command line. */
#ifndef PCSAMP_DAEMON_OPTIONS_H
#define PCSAMP_DAEMON_OPTIONS_H

#include "daemon/serve/server.h"

#include <limits.h>

struct options {
    struct server_options server;
    char socket[PATH_MAX];
    int owner_fd; /* or -1 */
};

/* Returns -1 to go on; otherwise the exit status, with the help or the error printed. */
int options_parse(struct options *options, int argc, char **argv);

#endif
