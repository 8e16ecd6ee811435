/* What the daemon has last told the library to do. */
#ifndef PCSAMP_INJECT_CONTROL_COMMAND_H
#define PCSAMP_INJECT_CONTROL_COMMAND_H

#include "protocol/settings/settings.h"

struct command {
    uint64_t number; /* counts them */
    uint64_t stops;  /* counts those that end collection, as a later command can overtake one */
    uint64_t serial; /* the daemon's */
    bool collect;
    struct settings settings;
};

#endif
