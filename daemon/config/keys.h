/* What each key of the configuration takes. An error begins with `name`, as the user wrote it. */
#ifndef PCSAMP_DAEMON_CONFIG_KEYS_H
#define PCSAMP_DAEMON_CONFIG_KEYS_H

#include "daemon/config/config.h"

struct key {
    const char *section;
    const char *name;
    /* `target` is the config, or in a capture's section the standing capture. */
    int (*set)(const struct key *key, void *target, const char *name, const char *value,
               struct error *error);
    size_t offset;
    uint64_t min, max;
    bool repeats;
};

extern const struct key keys[];
extern const size_t key_count;

/* Whatever its case, with _ or - and even with a flag's dashes. NULL if there is none. */
const struct key *key_named(const char *name);

#endif
