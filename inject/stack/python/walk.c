#include "inject/stack/python/python.h"

#include "inject/stack/python/fingerprint.h"
#include "inject/stack/python/key.h"
#include "inject/stack/python/layouts.h"
#include "inject/stack/python/line.h"
#include "inject/stack/python/methods.h"

#include <limits.h>

struct chain {
    const char *leaf; /* NULL if there are no frames */
    const char *base; /* ends it, and is not to be read: it is freed with the thread's state */
    int64_t interpreter;
};

/*
 * Finalization raises its flag and then frees the states of daemon threads, but leaks their frames.
 * So nothing that is read from the state is followed until the flag has been seen down again.
 */
static struct chain find_chain(const struct python *python)
{
    const struct python_layout *layout = python->layout;
    const char *thread = python_is_intact() ? python->this_thread() : NULL;

    if (!thread)
        return (struct chain){0};
    const char *interpreter = pointer_at(thread, THREAD_INTERPRETER);
    const char *leaf = pointer_at(thread, layout->thread_frame);
    const char *base = layout->thread_base ? pointer_at(thread, layout->thread_base) : NULL;
    if (!interpreter || !leaf || leaf == base || !python_is_intact())
        return (struct chain){0};
    if (layout->minor == 11 || layout->minor == 12)
        leaf = pointer_at(leaf, layout->record_frame);
    return (struct chain){leaf, base, python->interpreter_id(interpreter)};
}

/*
 * Another thread may replace the list by a longer one, and free the old one at once: it waits only
 * for threads that are running Python. So an entry counts only if its list is still in use
 * afterwards. The allocator of these builds keeps the memory mapped.
 */
static const char *find_bytecode(const struct python_layout *layout, const char *code,
                                 size_t number)
{
    const char *const *const *place = (const void *)(code + layout->code_bytecodes);

    for (;;) {
        const char *const *list = __atomic_load_n(place, __ATOMIC_ACQUIRE);
        if (may_be_freed(layout))
            return NULL;

        const char *bytecode =
            __atomic_load_n(&list[BYTECODES_ITEMS / sizeof(*list) + number], __ATOMIC_ACQUIRE);

        if (__atomic_load_n(place, __ATOMIC_RELAXED) == list)
            return bytecode;
    }
}

PYTHON_INLINE int find_instruction(const struct python_layout *layout, const char *at,
                                   const char *code)
{
    const char *instruction = pointer_at(at, layout->frame_instruction);
    int number = layout->frame_bytecode ? int_at(at, layout->frame_bytecode) : 0;

    if (number == 0)
        return (int)((instruction - code - layout->code_instructions) / CODE_UNIT);

    uintptr_t offset =
        (uintptr_t)instruction - (uintptr_t)find_bytecode(layout, code, (size_t)number);
    /* A generator may still point into the freed bytecode of a thread that has ended: no line. */
    return offset / CODE_UNIT < length_of(layout, code) ? (int)(offset / CODE_UNIT) : INT_MAX;
}

/* False for a frame that a traceback would not show. */
PYTHON_INLINE bool read_frame(const struct python_layout *layout, const void *code_type,
                              const char *at, struct python_frame *frame)
{
    const char *code = pointer_at(at, layout->frame_code);

    if (layout->minor == 10) {
        frame->code = code;
        frame->instruction = int_at(at, layout->frame_instruction);
        return true;
    }

    unsigned owner = (unsigned char)at[layout->frame_owner];
    code -= (uintptr_t)code & REFERENCE_TAGS;
    if (owner >= OWNER_FIRST_SHIM || !code || type_of(layout, code) != code_type)
        return false;
    frame->code = code;
    frame->instruction = find_instruction(layout, at, code);
    return owner == OWNER_GENERATOR ||
           frame->instruction >= int_at(code, layout->code_first_traceable);
}

PYTHON_INLINE void read_frames(const struct python_layout *layout, const struct python *python,
                               struct chain chain, struct python_stack *stack, size_t max,
                               const void *end, bool in_node)
{
    struct python_frame *next = stack->frames;
    struct python_frame *method = NULL;
    const void *object = NULL; /* that method's */
    const char *outermost = NULL;

    for (const char *at = chain.leaf; at && at != end && !(layout->thread_base && at == chain.base);
         at = pointer_at(at, layout->frame_previous)) {
        struct python_frame frame = {0};
        if (!read_frame(layout, python->code_type, at, &frame))
            continue;
        frame.role = python_role_of(layout, frame.code);
        stack->truncated = next == stack->frames + max;
        if (stack->truncated)
            break;

        const void *own = frame.role ? python_first_argument(python, at, frame.code) : NULL;
        if (own) {
            /* One call of a module passes through several methods. The outermost stands for it. */
            if (own == object && method->role != ROLE_MODULE_CALL &&
                (method->role == ROLE_STEP) == (frame.role == ROLE_STEP))
                method->type = NULL;
            frame.type = type_of(layout, own);
            method = next;
            object = own;
        }
        *next++ = frame;
        outermost = at;
    }
    stack->count = (size_t)(next - stack->frames);
    /* If that is a custom function's backward, its object's class is the node's name. */
    if (in_node && outermost && !next[-1].role &&
        (object = python_first_argument(python, outermost, next[-1].code)))
        next[-1].type = type_of(layout, object);
}

static uint64_t fingerprint_classes(const struct python *python, const struct python_stack *stack)
{
    uint64_t all = 0;

    for (size_t i = 0; i < stack->count; i++) {
        if (stack->frames[i].type)
            all = python_fingerprint_extend(all, python_class_hash(python, &stack->frames[i]) + i);
    }
    return all;
}

static struct python_stack walk(const struct python *python, struct python_frame *frames,
                                size_t max, const void *end, bool in_node)
{
    const struct python_layout *layout = python->layout;
    struct chain chain = layout ? find_chain(python) : (struct chain){0};
    struct python_stack stack = {.frames = frames, .interpreter = chain.interpreter};

    if (!chain.leaf)
        return stack;
    PYTHON_SPECIALIZED(read_frames, layout, python, chain, &stack, max, end, in_node);
    stack.fingerprint = python_fingerprint(layout, stack.interpreter, frames, stack.count) +
                        fingerprint_classes(python, &stack) + stack.truncated;
    return python_is_intact() ? stack : (struct python_stack){0};
}

struct python_stack python_walk(const struct python *python, struct python_frame *frames,
                                size_t max)
{
    return walk(python, frames, max, NULL, false);
}

const void *python_innermost(const struct python *python)
{
    return python->layout ? find_chain(python).leaf : NULL;
}

struct python_stack python_walk_backward(const struct python *python, const void *caller,
                                         struct python_frame *frames, size_t max)
{
    return walk(python, frames, max, caller, true);
}

bool python_set_keys(const struct python *python, struct python_stack *stack)
{
    if (!python->layout || !python_is_intact())
        return false;
    stack->fingerprint = 0;
    for (size_t i = 0; i < stack->count; i++) {
        struct python_frame *frame = &stack->frames[i];
        uint64_t own = python_fingerprint(python->layout, stack->interpreter, frame, 1);

        frame->key = python_key(python->layout, frame, own);
        stack->fingerprint = python_fingerprint_extend(stack->fingerprint, own);
    }
    stack->fingerprint += fingerprint_classes(python, stack) + stack->truncated;
    return python_is_intact();
}

bool python_describe(const struct python *python, const struct python_frame *frame,
                     struct python_place *place)
{
    const struct python_layout *layout = python->layout;

    if (!layout || !python_is_intact())
        return false;
    python_string_encode(
        python_string_of(layout, reference_at(layout, frame->code, layout->code_name)),
        PYTHON_KEEP_START, place->function, sizeof(place->function));
    python_string_encode(
        python_string_of(layout, reference_at(layout, frame->code, layout->code_file)),
        PYTHON_KEEP_END, place->file, sizeof(place->file));
    place->line = python_line(layout, frame->code, frame->instruction);
    return python_is_intact();
}

bool python_may_hold_gil(const struct python *python)
{
    return python->holds_gil && python->holds_gil();
}
