/* pcsampd's command line. */
#ifndef PCSAMP_DAEMON_OPTIONS_H
#define PCSAMP_DAEMON_OPTIONS_H

#include "daemon/serve/life_cycle.h"

#include <limits.h>

enum {
    OVERRIDES = 3
};

struct options {
    struct server_options server;
    char socket[PATH_MAX], producer_socket[PATH_MAX], state_dir[PATH_MAX];
    char config[PATH_MAX]; /* or empty */
    bool check_config;
    bool forbid_serialized;
    const char *overrides[OVERRIDES]; /* the flags that override a key of the file */
    int owner_fd;                     /* or -1 */
};

/* Returns -1 to go on; otherwise the exit status, with the help or the error printed. */
int options_parse(struct options *options, int argc, char **argv);
/* Reads the file, if any, and lays the flags over it. Release the settings whatever the result. */
int options_configure(const struct options *options, struct config *config, struct error *error);

#endif
