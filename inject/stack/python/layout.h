/*
 * Where each CPython keeps what is read here, in a 64-bit release build. tests/host checks every
 * number against that build's own headers.
 */
#ifndef PCSAMP_INJECT_STACK_PYTHON_LAYOUT_H
#define PCSAMP_INJECT_STACK_PYTHON_LAYOUT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For what takes a layout, which PYTHON_SPECIALIZED makes a constant. */
#define PYTHON_INLINE __attribute__((always_inline)) static inline

/* Fields of objects. They are the same in every version, counted from fields_of(). */
enum {
    OBJECT_TYPE = 8,
    TYPE_NAME = 24,
    TYPE_BASIC_SIZE = 32,
    TYPE_BASE = 256,
    CELL_CONTENT = 16,
    /* Of both str and bytes. The hash is -1 until somebody asks for it. */
    SEQUENCE_LENGTH = 16,
    SEQUENCE_HASH = 24,
    BYTES_DATA = 32,
    STRING_STATE = 32,
};

/* These too are the same in every version. */
enum {
    /* What a free-threaded build has in each object, before those fields. */
    OWNERSHIP_SIZE = 16,
    THREAD_INTERPRETER = 16,
    /* Bits of python_string_state(). A compact ASCII string is always narrow. */
    STRING_NARROW = 1 << 2,
    STRING_WIDTH = 7 << 2,
    STRING_COMPACT = 1 << 5,
    STRING_PLAIN = STRING_NARROW | STRING_COMPACT | 1 << 6,
    OWNER_GENERATOR = 1,
    /* From here on, a frame is the interpreter's own and may have no code. */
    OWNER_FIRST_SHIM = 3,
    CODE_UNIT = 2,
    /* Since 3.14, a pointer's lowest bit marks a borrowed reference, and both bits a number. */
    REFERENCE_TAGS = 3,
    /* In a code object's list of bytecodes, where the pointers begin. */
    BYTECODES_ITEMS = 8,
    STATEMENT_FREE_THREADED = 16,
};

enum {
    /* Of 3.10's frames: a byte that is 0 while one runs, or waits for its callee. */
    FRAME_STATE = 108,
    /* The collector's state up to 3.12. It is found by the first, which points at the second. */
    GC_YOUNGEST = 96,
    GC_GENERATIONS = 24,
    GC_COLLECTING = 200,
};

struct python_layout {
    unsigned minor;
    bool free_threaded;
    /* 3.11 and 3.12 reach the leaf through a record on the C stack. */
    uint16_t thread_frame;
    uint16_t record_frame;
    /* Since 3.15, it points to a frame without code that lies in the state and ends the chain. */
    uint16_t thread_base;
    uint16_t thread_id;
    uint16_t frame_previous;
    uint16_t frame_code;
    /* An int that counts code units in 3.10, and a pointer since. */
    uint16_t frame_instruction;
    uint16_t frame_owner;
    uint16_t frame_locals;
    /*
     * Free-threaded builds since 3.14 give each thread its own copy of a function's bytecode. The
     * frame has an int that numbers it in the code object's list, where 0 is the object's own.
     */
    uint16_t frame_bytecode;
    uint16_t code_bytecodes;
    uint16_t code_arguments; /* their number, an int */
    uint16_t code_file;
    uint16_t code_name;
    uint16_t code_first_line;
    uint16_t code_lines;
    uint16_t code_version; /* 0 before 3.12 */
    uint16_t code_warmup;  /* a short that reaches 0 after some calls; only in 3.11 */
    uint16_t code_first_traceable;
    /* Also the code type's basic size. */
    uint16_t code_instructions;
    uint16_t ascii_data;
    uint16_t compact_data;
    uint16_t state_shift; /* how far a string's bits have moved up in its state */
};

/* Where, in the _Py_DebugOffsets of 3.13 and later, an interpreter states its own offsets. */
struct python_statement {
    uint16_t thread_frame;
    uint16_t thread_base;
    uint16_t frame_previous;
    uint16_t frame_code;
    uint16_t frame_instruction;
    uint16_t frame_owner;
    uint16_t frame_bytecode;
    uint16_t code_bytecodes;
    uint16_t code_file;
    uint16_t code_name;
    uint16_t code_first_line;
    uint16_t code_lines;
    uint16_t code_instructions;
    uint16_t ascii_data;
    uint16_t interpreter_gc, gc_collecting;
};

static inline const char *pointer_at(const void *object, size_t offset)
{
    const char *value;

    memcpy(&value, (const char *)object + offset, sizeof(value));
    return value;
}

static inline uint64_t word_at(const void *object, size_t offset)
{
    uint64_t value;

    memcpy(&value, (const char *)object + offset, sizeof(value));
    return value;
}

static inline int int_at(const void *object, size_t offset)
{
    int value;

    memcpy(&value, (const char *)object + offset, sizeof(value));
    return value;
}

static inline size_t ownership_size(const struct python_layout *layout)
{
    return layout->free_threaded ? OWNERSHIP_SIZE : 0;
}

static inline const char *fields_of(const struct python_layout *layout, const void *object)
{
    return (const char *)object + ownership_size(layout);
}

/* The interpreter's own, once python_find() has found one. */
extern int (*_Atomic python_is_finalizing)(void);
/* Zeroes, as many as any object has fields that are read. */
extern const char python_nothing[512];

/* Whether what was read before this call was read before finalization began. */
static inline bool python_is_intact(void)
{
#ifndef __SANITIZE_THREAD__ /* which has no fences */
    atomic_thread_fence(memory_order_acquire);
#endif
    return !atomic_load_explicit(&python_is_finalizing, memory_order_relaxed)();
}

/*
 * Since 3.14, a free-threaded finalization frees objects that only the frames of daemon threads
 * use, also while such a thread stalls in a walk. Their memory stays mapped, so it may be read; but
 * a pointer or a length from it counts only if finalization has still not begun.
 */
PYTHON_INLINE bool may_be_freed(const struct python_layout *layout)
{
    return layout->free_threaded && layout->minor >= 14 && !python_is_intact();
}

/* For a pointer in an object that is to be followed. */
PYTHON_INLINE const char *reference_at(const struct python_layout *layout, const void *object,
                                       size_t offset)
{
    const char *value = pointer_at(object, offset);

    return may_be_freed(layout) ? python_nothing : value;
}

PYTHON_INLINE const char *type_of(const struct python_layout *layout, const void *object)
{
    return reference_at(layout, fields_of(layout, object), OBJECT_TYPE);
}

/* As length_of(), for a value that bounds no reading. */
PYTHON_INLINE uint64_t unchecked_length_of(const struct python_layout *layout, const void *object)
{
    return word_at(fields_of(layout, object), SEQUENCE_LENGTH);
}

/* Of a str or bytes; of a code object since 3.11, its code units. */
PYTHON_INLINE uint64_t length_of(const struct python_layout *layout, const void *object)
{
    uint64_t length = unchecked_length_of(layout, object);

    return may_be_freed(layout) ? 0 : length;
}

static inline uint64_t hash_of(const struct python_layout *layout, const void *object)
{
    return word_at(fields_of(layout, object), SEQUENCE_HASH);
}

#endif
