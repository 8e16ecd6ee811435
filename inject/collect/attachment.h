/* The subscription to CUPTI: taken for a spell, and given up again. For the collector's thread. */
#ifndef PCSAMP_INJECT_ATTACHMENT_H
#define PCSAMP_INJECT_ATTACHMENT_H

#include "inject/collect/collector.h"

/* Subscribes if need be, and watches all calls. Reports what prevents that. */
int attachment_attach(struct collector *collector);
/* For PCSAMP_ATTACH=startup: subscribes, and watches only what a later spell must not have missed.
 */
void attachment_stand_by(struct collector *collector);
/* Between spells: takes the next step towards leaving the job alone. Returns when to call again. */
int64_t attachment_detach(struct collector *collector);
/* After a fatal error in CUPTI, or once the contexts are out of reach. */
void attachment_give_up(struct collector *collector);

#endif
