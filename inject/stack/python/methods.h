/* Tells the calls of PyTorch's modules and optimizers among a thread's frames, and their classes.
 */
#ifndef PCSAMP_INJECT_STACK_PYTHON_METHODS_H
#define PCSAMP_INJECT_STACK_PYTHON_METHODS_H

#include "inject/stack/python/layouts.h"
#include "inject/stack/python/python.h"
#include "inject/stack/python/string.h"

/* Before 3.11, a function's name lacks its class. */
PYTHON_INLINE bool python_is_named(struct python_string name, const char *function)
{
    size_t size = strlen(function);

    return name.length >= size && !memcmp(name.data + name.length - size, function, size) &&
           (name.length == size || name.data[name.length - size - 1] == '.');
}

PYTHON_INLINE enum python_role python_role_of(const struct python_layout *layout, const char *code)
{
    struct python_string name =
        python_string_of(layout, reference_at(layout, code, layout->code_name));

    if (name.width != 1)
        return ROLE_NONE;
    return python_is_named(name, "forward")              ? ROLE_FORWARD
           : python_is_named(name, "_wrapped_call_impl") ? ROLE_MODULE_CALL
           : python_is_named(name, "step")               ? ROLE_STEP
                                                         : ROLE_NONE;
}

/* The first argument of the interpreter's frame `at`, or NULL. */
const void *python_first_argument(const struct python *python, const char *at, const void *code);
/* What the frame's class adds to a fingerprint or a key. */
uint64_t python_class_hash(const struct python *python, const struct python_frame *frame);

/* These are for a frame that this thread has just walked. A name lasts as long as the frame. */
const char *python_class_name(const struct python *python, const struct python_frame *frame);
bool python_is_module_call(const struct python *python, const struct python_frame *frame);
bool python_is_optimizer_step(const struct python *python, const struct python_frame *frame);

#endif
