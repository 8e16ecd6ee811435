/* Writes a profile or a recording without destroying one that has data, or another rank's. */
#ifndef PCSAMP_CLIENT_RUN_DESTINATION_H
#define PCSAMP_CLIENT_RUN_DESTINATION_H

#include "client/session/session.h"

#include <sys/stat.h>

struct destination {
    char *path;       /* it changes if another program writes that file meanwhile */
    struct stat seen; /* the file as it was at the start, or as we left it; zero if there is none */
    bool job_failed;
    int lock; /* a flock on the directory, which keeps other ranks out while the file is replaced */
};

enum {
    DESTINATION_KEPT = 1
};

void destination_init(struct destination *destination, const char *path);
/* Expands the pattern, and checks that it can be written. Release it whatever the result. */
int destination_open(struct destination *destination, const char *pattern, struct error *error);
/*
 * Writes a dump's profile. One with no data moves an earlier one aside; or, if the job has failed,
 * leaves it in place and returns DESTINATION_KEPT. Either is said on standard error.
 */
int destination_write(struct destination *destination, const struct reply *dump,
                      struct error *error);
/* The same for a recording that has ended. It was begun at the destination's path. */
int destination_commit(struct destination *destination, struct recording *recording,
                       struct error *error);
void destination_release(struct destination *destination);

#endif
