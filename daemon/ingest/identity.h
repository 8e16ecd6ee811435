/* Who a producer is: from the kernel where it can tell, otherwise as the producer claims. */
#ifndef PCSAMP_IDENTITY_H
#define PCSAMP_IDENTITY_H

#include "protocol/wire/hello.h"

#include <sys/socket.h>

/* All the text but `cgroups` is escaped. */
struct identity {
    uid_t uid;
    uint32_t pid;
    char comm[128];
    char host[256];
    char release[64];
    char container[65]; /* these two are empty unless the cgroup tells */
    char pod[37];
    char shown[144];    /* comm[pid] */
    bool local;         /* the peer is the process itself */
    char cgroups[4096]; /* the text of /proc/PID/cgroup, if it is */
};

void identity_establish(struct identity *identity, const struct ucred *peer,
                        const struct hello *hello);
/* Picks the container's id and the pod's uid out of the text of /proc/PID/cgroup. */
void identity_read_cgroup(struct identity *identity, struct span cgroup);
/* Whether the process is known to have ended, and to have let go of its GPUs. */
bool identity_is_gone(const struct identity *identity);

#endif
