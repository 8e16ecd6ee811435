/* The library's side of the preloaded gate. */
#ifndef PCSAMP_INJECT_HOOKS_PRELOAD_H
#define PCSAMP_INJECT_HOOKS_PRELOAD_H

#include "inject/hooks/hooks.h"

/* From inside cuInit. It does nothing unless that call has come through the gate. */
void preload_connect(struct hooks *hooks);
/* In its place, in a job that will never be attached: lets all calls pass the gate quickly. */
void preload_ignore_calls(void);
/* In a forked child, where a gate that was closed would never open. */
void preload_disconnect(struct hooks *hooks);
/* Whether the calling thread is in one of the gate's stubs. */
bool preload_has_this_thread(const struct hooks *hooks);
/* For good: this thread's calls are the library's own. */
void preload_exempt_this_thread(struct hooks *hooks);

#endif
