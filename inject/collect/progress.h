/* Tells the daemon what the library is doing, and how the time went. For the collector's thread. */
#ifndef PCSAMP_INJECT_PROGRESS_H
#define PCSAMP_INJECT_PROGRESS_H

#include "inject/collect/collector.h"

/* Books the time since the last call. Call it before the order, the spell or a sampler changes. */
void progress_account(struct collector *collector);
void progress_post_times(struct collector *collector);
/* The same, about once a second. */
void progress_tick(struct collector *collector);
/* If it has changed. Data that is posted later belongs to the order that it names. */
void progress_post_state(struct collector *collector);
/* Any thread may call this. `note` must last. Returns false if memory is short. */
bool progress_post(struct inbox *inbox, const struct order *order, enum phase phase,
                   const char *note, bool cubins_missed);

#endif
