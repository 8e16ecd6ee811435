/* PCSAMP_STACKS: which parts of a launch's host stack the library records. */
#ifndef PCSAMP_INJECT_STACK_STACK_PARTS_H
#define PCSAMP_INJECT_STACK_STACK_PARTS_H

#include "protocol/base/error.h"

/* Returns a bit for each enum stack_part, or -EINVAL. A value that is NULL or blank means all. */
int stack_parts_parse(const char *value, struct error *error);

#endif
