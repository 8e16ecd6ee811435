/* Introduces the process to the daemon and learns what to collect, on the thread in cuInit. */
#ifndef PCSAMP_INJECT_HANDSHAKE_H
#define PCSAMP_INJECT_HANDSHAKE_H

#include "inject/send/link.h"
#include "protocol/settings/settings.h"

enum handshake {
    HANDSHAKE_FAILED, /* no daemon, a refusal, or no answer in time; the link is closed */
    HANDSHAKE_DORMANT,
    HANDSHAKE_COLLECT,
};

enum handshake handshake(struct link *link, struct settings *settings);

#endif
