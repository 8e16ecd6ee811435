/* The daemons that --host and --hosts name. */
#ifndef PCSAMP_CLIENT_OPTIONS_HOSTS_H
#define PCSAMP_CLIENT_OPTIONS_HOSTS_H

#include "protocol/base/error.h"
#include "protocol/base/text.h"

enum {
    HOSTS_MAX = 10000
};

struct host {
    char *name;        /* as it was given */
    char *destination; /* [USER@]HOST for ssh; NULL for a socket on this machine */
    char port[6];      /* or empty */
    char *socket;      /* or NULL */
};

/* A zeroed struct is empty. */
struct hosts {
    struct host *items;
    size_t count, room;
    bool listed; /* they came from --hosts, so even one is treated as a fleet */
};

/*
 * Each entry is [USER@]HOST[:PORT][:/SOCKET], or /SOCKET. Commas separate them; ranges such as
 * node[01-04] are expanded, and repeats are skipped.
 */
int hosts_add(struct hosts *hosts, struct span list, struct error *error);
/* A list on each line, with launchers' slot counts, and comments after #. "-" is standard input. */
int hosts_read(struct hosts *hosts, const char *path, struct error *error);
/* Without user, port and directories, for a file's name. */
const char *host_short_name(const struct host *host);
bool hosts_are_many(const struct hosts *hosts);
void hosts_release(struct hosts *hosts);

#endif
