/*
 * The fingerprint of frames, as struct python_stack has it. Each version of CPython offers
 * something else to tell code objects apart.
 *
 * Code from a .pyc file, or whose line table the program has replaced, can pass for freed code that
 * had the very same addresses and sizes, in two cases. On 3.11, if it has the same name and has run
 * eight calls or turns of a loop without a launch, it shows the other's file and lines until its
 * frame is read afresh, as one frame of each launch is, in turn. From 3.12 on, if Python was
 * finalized and initialized anew, and the code is created at the same point of the new
 * interpreter's life, it shows the other's name, file and lines.
 */
#ifndef PCSAMP_INJECT_STACK_PYTHON_FINGERPRINT_H
#define PCSAMP_INJECT_STACK_PYTHON_FINGERPRINT_H

#include "inject/stack/python/layout.h"
#include "inject/stack/python/python.h"

/* The frames run in the interpreter with that id. One that is passed alone is read afresh. */
uint64_t python_fingerprint(const struct python_layout *layout, int64_t interpreter,
                            const struct python_frame *frames, size_t count);

/* From the fingerprint of some frames, which is 0 for none, and that of their caller alone. */
static inline uint64_t python_fingerprint_extend(uint64_t callees, uint64_t caller)
{
    return callees * 0x9e3779b97f4a7c15 + caller;
}

#endif
