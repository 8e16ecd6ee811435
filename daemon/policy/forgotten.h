/* The names of captures that retention has deleted, to tell whoever asks for one why it is gone. */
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
    bool named;    /* its user chose the name */
    int64_t when;  /* on the wall clock */
    uint64_t kept; /* the limit on stopped captures that it fell to; 0 if it was too old */
    bool logged;
};

/* Adds a copy. Only each user's latest entries stay, counted apart for named captures. */
void forgotten_add(struct forgotten **list, struct forgotten capture);
/* The latest of that name whose owner the caller reaches, or NULL. An empty name fits all. */
const struct forgotten *forgotten_find(const struct forgotten *list, struct caller caller,
                                       struct span name);
/* Writes when and why it was deleted, and how to keep the next one. */
void forgotten_explain(const struct forgotten *capture, struct error *error);
void forgotten_release(struct forgotten **list);

#endif
