/*
 * A frame's key. Addresses cannot serve, as they are reused, nor can the instruction, which moves
 * within its line when code is specialized; and decoding the line each time is too slow. So a cheap
 * fingerprint finds the key in a memo.
 */
#ifndef PCSAMP_INJECT_PYTHON_KEY_H
#define PCSAMP_INJECT_PYTHON_KEY_H

#include "inject/host/python.h"
#include "inject/host/python/layout.h"

/* Sets the keys of one walk's frames, which run in the interpreter with that id. */
void python_keys_set(const struct python_layout *layout, int64_t interpreter,
                     struct python_frame *frames, size_t count);

#endif
