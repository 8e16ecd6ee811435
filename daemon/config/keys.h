/* The table of configuration keys, each with the function that parses and stores its value. */
#ifndef PCSAMP_DAEMON_CONFIG_KEYS_H
#define PCSAMP_DAEMON_CONFIG_KEYS_H

#include "daemon/config/config.h"

struct key {
    const char *section;
    const char *name;
    /* `target` is the config, or the standing capture. An error begins with `name`, as typed. */
    int (*set)(const struct key *key, void *target, const char *name, const char *value,
               struct error *error);
    size_t offset;
    uint64_t min, max;
    bool repeats;
};

extern const struct key keys[];
extern const size_t key_count;

/* Ignores case and leading dashes, and takes _ for -. NULL if there is no such key. */
const struct key *key_named(const char *name);

#endif
