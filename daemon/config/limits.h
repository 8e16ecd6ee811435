/* The configured limits on connections, which daemon/serve/quota.c enforces. */
#ifndef PCSAMP_DAEMON_CONFIG_LIMITS_H
#define PCSAMP_DAEMON_CONFIG_LIMITS_H

#include <stdint.h>

struct limits {
    uint64_t connections, user_connections;
    uint64_t memory, user_memory;
    uint64_t timeout_ms;
};

#endif
