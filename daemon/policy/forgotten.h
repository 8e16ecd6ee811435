/* The captures that the daemon has let go of, so that it can tell whoever asks for one. */
#ifndef PCSAMP_DAEMON_POLICY_FORGOTTEN_H
#define PCSAMP_DAEMON_POLICY_FORGOTTEN_H

#include "daemon/model/tenant.h"
#include "protocol/base/error.h"
#include "protocol/base/text.h"
#include "protocol/protocol.h"

struct forgotten {
    struct forgotten *prev, *next; /* oldest first */
    char name[CAPTURE_NAME_SIZE];
    uint32_t uid;
    bool named;    /* by its user */
    int64_t when;  /* on the wall clock */
    uint64_t kept; /* the limit on stopped captures that it went by; 0 if it was too old */
    bool logged;
};

/* Copies it. Of each user's named captures, and of their others, only the latest stay. */
void forgotten_add(struct forgotten **list, struct forgotten capture);
/* The latest of that name whose owner the caller reaches, or NULL. An empty name fits all. */
const struct forgotten *forgotten_find(const struct forgotten *list, struct caller caller,
                                       struct span name);
/* When and why it went, and how to keep the next one. */
void forgotten_explain(const struct forgotten *capture, struct error *error);
void forgotten_release(struct forgotten **list);

#endif
