/*
 * The calling thread's own Python frames, on CPython 3.10 to 3.15. Nothing here takes the GIL or
 * changes an object: the frames stand still because their thread is here, and they keep their code
 * objects alive.
 */
#ifndef PCSAMP_INJECT_STACK_PYTHON_PYTHON_H
#define PCSAMP_INJECT_STACK_PYTHON_PYTHON_H

#include "protocol/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum python_support {
    PYTHON_ABSENT,
    PYTHON_SUPPORTED,
    PYTHON_UNKNOWN,
};

/* Private to this folder. All zeroes stand for no interpreter. */
struct python {
    const struct python_layout *layout;
    const void *code_type, *cell_type, *string_type, *bytes_type;
    size_t collecting; /* the offset of an interpreter's flag, if it states that; or 0 */
    const void *(*this_thread)(void);
    int64_t (*interpreter_id)(const void *interpreter);
    int (*holds_gil)(void);
};

/* What a function is to PyTorch, by its name. */
enum python_role {
    ROLE_NONE,
    ROLE_MODULE_CALL,
    ROLE_FORWARD,
    ROLE_STEP,
};

enum {
    SNAPSHOT_DEPTH_MAX = 200 /* see snapshot.h */
};

struct python_frame {
    /* After python_set_keys(), a hash of the function's name, the file and the line alone. */
    uint64_t key;
    /* Private, and valid only until the thread returns to Python. */
    const void *code;
    const void *type; /* of its first argument, where that may matter; or NULL */
    int instruction;
    enum python_role role;
};

struct python_stack {
    struct python_frame *frames; /* leaf first */
    size_t count;
    bool truncated; /* outer frames were left out */
    /*
     * Far cheaper than the keys. Stacks that share it have the same places, but for the two cases
     * in fingerprint.h; it may change while the places stay.
     */
    uint64_t fingerprint;
    int64_t interpreter; /* private */
};

/* UTF-8. Where a text is too long, "..." replaces a name's end or a file's start. */
struct python_place {
    char function[256];
    char file[1024];
    uint32_t line; /* 0 where Python has none */
};

/*
 * Fills in `python`, which any thread may then use, whatever the result; and for PYTHON_UNKNOWN,
 * `why`. A libpython that is found stays loaded. Takes the loader's locks: not for a job's thread.
 */
enum python_support python_find(struct python *python, struct error *why);
/*
 * Whether an interpreter's library or an extension module is loaded. Unlike python_find(), it does
 * not wait for a dlopen of the job's.
 */
bool python_is_likely(void);

/*
 * Stores up to `max` frames: none without a supported interpreter, on a thread that it does not
 * know, and once it has begun to finalize. No allocation, lock or system call.
 */
struct python_stack python_walk(const struct python *python, struct python_frame *frames,
                                size_t max);

/* Stands for the thread's innermost frame, while that lasts; NULL if it has none. */
const void *python_innermost(const struct python *python);
/* The same walk for an autograd node: it ends before `caller`, which that gave, or may be NULL. */
struct python_stack python_walk_backward(const struct python *python, const void *caller,
                                         struct python_frame *frames, size_t max);

/*
 * For a stack that this thread has just walked. It also renews the fingerprint, so that only then
 * may anything be stored under it. Fails if finalization has begun since.
 */
bool python_set_keys(const struct python *python, struct python_stack *stack);

/* For a frame that this thread has just walked. Fails if finalization has begun since. */
bool python_describe(const struct python *python, const struct python_frame *frame,
                     struct python_place *place);

/*
 * False only if the calling thread surely holds no GIL or, in a free-threaded build, cannot hold up
 * a collection. Also answers for unknown CPythons.
 */
bool python_may_hold_gil(const struct python *python);

#endif
