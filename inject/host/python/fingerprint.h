/*
 * A frame's fingerprint, which may change while its place stays. The reverse happens only on 3.11,
 * and briefly: see recall(). Each version of CPython offers something else to tell code objects
 * apart.
 */
#ifndef PCSAMP_INJECT_PYTHON_FINGERPRINT_H
#define PCSAMP_INJECT_PYTHON_FINGERPRINT_H

#include "inject/host/python.h"
#include "inject/host/python/layout.h"
#include "inject/host/python/memo.h"

/*
 * Puts the fingerprints of one walk's frames in place of their keys. That of a frame that is passed
 * alone is never out of date.
 */
void python_fingerprints_set(const struct python_layout *layout, int64_t interpreter,
                             struct memo *memo, struct python_frame *frames, size_t count);

#endif
