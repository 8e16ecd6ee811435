/*
 * A frame's key. Addresses cannot serve, as they are reused, nor can the instruction, which moves
 * within its line when code is specialized; and decoding the line each time is too slow. So a cheap
 * fingerprint finds the key in a memo.
 */
#ifndef PCSAMP_INJECT_STACK_PYTHON_KEY_H
#define PCSAMP_INJECT_STACK_PYTHON_KEY_H

#include "inject/stack/python/layout.h"
#include "inject/stack/python/python.h"

/* `fingerprint` is that of this frame alone. */
uint64_t python_key(const struct python_layout *layout, const struct python_frame *frame,
                    uint64_t fingerprint);

#endif
