/* Decodes a code object's line table. */
#ifndef PCSAMP_INJECT_STACK_PYTHON_LINE_H
#define PCSAMP_INJECT_STACK_PYTHON_LINE_H

#include "inject/stack/python/layout.h"

/*
 * The line of the code unit `instruction`, which is negative before the first has run; or 0 if it
 * has none. Any table is safe: programs may supply their own.
 */
uint32_t python_line(const struct python_layout *layout, const void *code, int instruction);

#endif
