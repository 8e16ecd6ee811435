/* One span of collection, from switching tracing on to the last sample. For the collector's thread.
 */
#ifndef PCSAMP_INJECT_SPELL_H
#define PCSAMP_INJECT_SPELL_H

#include "inject/collect/collector.h"

/* A spell that is due becomes open or failed, or stays due while the last one's sampler or tracer
 * is in the way. */
void spell_begin(struct collector *collector);
/* Reads from CUPTI, and changes the samplers as is due; also after a spell. Returns when to call
 * again. */
int64_t spell_step(struct collector *collector);
/* Posts what CUPTI has. Returns the time up to which the windows are complete. */
int64_t spell_flush(struct collector *collector);
/* Posts the last data, in bounded time. A sampler that cannot be disabled yet is muted. */
void spell_end(struct collector *collector, bool exiting);
/* Between spells: switches tracing off. Returns false while the job's calls are in the way. */
bool spell_untrace(struct collector *collector);

#endif
