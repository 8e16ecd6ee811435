/* Which processes a capture is for. A process must fit every part that is given. */
#ifndef PCSAMP_PROTOCOL_SETTINGS_SELECTOR_H
#define PCSAMP_PROTOCOL_SETTINGS_SELECTOR_H

#include "protocol/wire/reader.h"
#include "protocol/wire/writer.h"

enum {
    SELECTOR_PIDS_MAX = 256,
    SELECTOR_GLOB_SIZE = 1024,
    SELECTOR_FIELDS = 4,
};

/* A zeroed struct selects every process. */
struct selector {
    uint32_t pids[SELECTOR_PIDS_MAX]; /* any one of them */
    size_t pid_count;
    bool by_uid;
    uint32_t uid;
    char comm[SELECTOR_GLOB_SIZE];
    char cgroup[SELECTOR_GLOB_SIZE];
};

bool selector_is_empty(const struct selector *selector);
/* `cgroups` is the text of /proc/PID/cgroup. A cgroup's glob also matches those below it. */
bool selector_matches(const struct selector *selector, uint32_t pid, uint32_t uid, const char *comm,
                      const char *cgroups);
/* As SELECTOR_FIELDS fields of a message. */
void selector_write(struct writer *writer, const struct selector *selector);
void selector_read(struct reader *reader, struct selector *selector);

#endif
