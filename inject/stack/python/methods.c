#include "inject/stack/python/methods.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

const void *python_first_argument(const struct python *python, const char *at, const void *code)
{
    /* Without arguments, that slot may be an unused part of the frame's value stack. */
    if (int_at(code, python->layout->code_arguments) == 0)
        return NULL;

    const char *object = pointer_at(at, python->layout->frame_locals);
    uintptr_t tags = (uintptr_t)object & REFERENCE_TAGS;
    if (tags == REFERENCE_TAGS || (uintptr_t)object == tags)
        return NULL;
    object -= tags;
    return type_of(python->layout, object) == python->cell_type
               ? reference_at(python->layout, fields_of(python->layout, object), CELL_CONTENT)
               : object;
}

const char *python_class_name(const struct python *python, const struct python_frame *frame)
{
    return frame->type
               ? reference_at(python->layout, fields_of(python->layout, frame->type), TYPE_NAME)
               : "";
}

/* A class's address alone may be that of one that has been freed. */
uint64_t python_class_hash(const struct python *python, const struct python_frame *frame)
{
    const char *name = python_class_name(python, frame);

    return XXH3_64bits(name, strlen(name));
}

static bool derives_from(const struct python_layout *layout, const char *type, const char *base)
{
    for (; type && type != python_nothing;
         type = reference_at(layout, fields_of(layout, type), TYPE_BASE)) {
        if (strcmp(reference_at(layout, fields_of(layout, type), TYPE_NAME), base) == 0)
            return true;
    }
    return false;
}

bool python_is_module_call(const struct python *python, const struct python_frame *frame)
{
    return (frame->role == ROLE_MODULE_CALL && frame->type) ||
           (frame->role == ROLE_FORWARD && derives_from(python->layout, frame->type, "Module"));
}

bool python_is_optimizer_step(const struct python *python, const struct python_frame *frame)
{
    return frame->role == ROLE_STEP && derives_from(python->layout, frame->type, "Optimizer");
}
