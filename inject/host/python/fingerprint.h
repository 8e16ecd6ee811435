/*
 * A frame's fingerprint, which may change while its place stays. docs/stacks.md has the two cases
 * in which the reverse can happen. Each version of CPython offers something else to tell code
 * objects apart.
 */
#ifndef PCSAMP_INJECT_PYTHON_FINGERPRINT_H
#define PCSAMP_INJECT_PYTHON_FINGERPRINT_H

#include "inject/host/python.h"
#include "inject/host/python/layout.h"
#include "inject/host/python/memo.h"

/*
 * Puts the fingerprints of one walk's frames in place of their keys. A frame that is passed alone
 * is always due for its check.
 */
void python_fingerprints_set(const struct python_layout *layout, int64_t interpreter,
                             struct memo *memo, struct python_frame *frames, size_t count);

#endif
