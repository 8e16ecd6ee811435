/* What the daemon has last told the library to do. */
#ifndef PCSAMP_INJECT_ORDER_H
#define PCSAMP_INJECT_ORDER_H

#include "protocol/settings/settings.h"

struct order {
    uint64_t number; /* counts them */
    uint64_t stops;  /* counts those that end collection, as a later order can overtake one */
    uint64_t serial; /* the daemon's */
    bool collect;
    struct settings settings;
};

#endif
