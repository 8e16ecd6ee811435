#include "inject/stack/python/snapshot.h"

#include "inject/stack/python/code_copy.h"
#include "inject/stack/python/layout.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* A torn walk has a chance of at most a quarter, and would have to recur in each. */
    WALKS = 8,
    ATTEMPTS = 3 * WALKS,
    CHAIN_MAX = 1024,
    FRAME_HEAD = 112,
    WINDOW_SIZE = 2048,
    PAGE_SIZE_MIN = 4096,
    THREAD_HEAD = 184,
    INTERPRETER_HEAD = 1024,
};

struct link {
    const char *frame, *code;
    intptr_t instruction; /* as the frame holds it */
    int bytecode;
    bool generator;
};

/* Leaf first. */
struct chain {
    struct link links[CHAIN_MAX];
    size_t count;
};

struct snapshot_scratch {
    struct chain first, other;
    size_t confirmed; /* of `first` */
    struct code_copies copies;
    /* Callers mostly lie just below their callees, so one copy serves several frames. */
    const char *window_start, *window_end;
    char window[WINDOW_SIZE];
};

struct python_thread python_this_thread(const struct python *python)
{
    bool usable = python->layout && python_is_intact();

    return (struct python_thread){usable ? python->this_thread() : NULL, pthread_self()};
}

static const char *copy_frame(struct snapshot_scratch *scratch, const struct python_layout *layout,
                              const char *frame)
{
    size_t size = layout->minor == 10 ? FRAME_HEAD : layout->frame_locals;
    size_t below = MIN((uintptr_t)frame % PAGE_SIZE_MIN, WINDOW_SIZE - size);

    if (frame < scratch->window_start || frame >= scratch->window_end ||
        (size_t)(scratch->window_end - frame) < size) {
        if (peek(scratch->window, frame - below, below + size) < 0)
            return NULL;
        scratch->window_start = frame - below;
        scratch->window_end = frame + size;
    }
    return scratch->window + (frame - scratch->window_start);
}

/* Returns false if the chain is broken. */
static bool follow(struct snapshot_scratch *scratch, const struct python_layout *layout,
                   const char *frame, struct chain *chain)
{
    scratch->window_start = scratch->window_end = NULL;
    for (size_t steps = 0; frame; steps++) {
        const char *copy = steps < CHAIN_MAX ? copy_frame(scratch, layout, frame) : NULL;

        if (!copy)
            return false;
        if (layout->minor == 10 && copy[FRAME_STATE] != 0) {
            /* The leaf may be just beginning or ending. Any other such frame is a stale one. */
            frame = pointer_at(copy, layout->frame_previous);
            if (steps > 0 || !frame)
                return false;
            continue;
        }

        const char *code = pointer_at(copy, layout->frame_code);
        unsigned owner = layout->minor == 10 ? 0 : (unsigned char)copy[layout->frame_owner];
        if (owner < OWNER_FIRST_SHIM)
            chain->links[chain->count++] = (struct link){
                frame, code - ((uintptr_t)code & REFERENCE_TAGS),
                layout->minor == 10 ? int_at(copy, layout->frame_instruction)
                                    : (intptr_t)word_at(copy, layout->frame_instruction),
                layout->frame_bytecode ? int_at(copy, layout->frame_bytecode) : 0,
                owner == OWNER_GENERATOR};
        frame = pointer_at(copy, layout->frame_previous);
        /* A generator that has yielded has no caller. */
        if (!frame && owner == OWNER_GENERATOR)
            return false;
    }
    return true;
}

static bool walk(struct snapshot_scratch *scratch, const struct python_layout *layout,
                 struct python_thread thread, struct chain *chain)
{
    char state[THREAD_HEAD];

    chain->count = 0;
    /* A state that was freed may be another thread's by now. */
    if (peek(state, thread.state, sizeof(state)) < 0 ||
        word_at(state, layout->thread_id) != thread.id)
        return true;

    const char *leaf = pointer_at(state, layout->thread_frame);
    if ((layout->minor == 11 || layout->minor == 12) &&
        peek(&leaf, leaf + layout->record_frame, sizeof(leaf)) < 0)
        return false;
    return follow(scratch, layout, leaf, chain);
}

static const struct link *from_root(const struct chain *chain, size_t index)
{
    return &chain->links[chain->count - 1 - index];
}

/* Those that both have, up to the first that has moved on: its callee may be an old one. */
static size_t count_common(const struct chain *a, const struct chain *b, size_t max)
{
    size_t count = 0;

    for (bool still = true; still && count < max && count < b->count; count++) {
        const struct link *ours = from_root(a, count);
        const struct link *theirs = from_root(b, count);

        if (ours->frame != theirs->frame || ours->code != theirs->code)
            break;
        still = ours->instruction == theirs->instruction && ours->bytecode == theirs->bytecode;
    }
    return count;
}

static size_t copy_code(struct snapshot_scratch *scratch, const struct python *python, size_t count)
{
    struct code_in_use codes[SNAPSHOT_DEPTH_MAX];

    for (size_t i = 0; i < count; i++) {
        const struct link *link = from_root(&scratch->first, i);

        codes[i] = (struct code_in_use){link->code, link->bytecode};
    }
    return code_copies_take(&scratch->copies, python, codes, count);
}

/* Returns how many frames of `first` hold, from the root on, and leaves their code in `copies`. */
static size_t confirm(struct snapshot_scratch *scratch, const struct python *python,
                      struct python_thread thread)
{
    uint64_t hashes[SNAPSHOT_DEPTH_MAX];
    unsigned walks = 0;
    size_t count = 0;

    for (unsigned attempt = 0; attempt < ATTEMPTS && walks < WALKS; attempt++) {
        if (!walk(scratch, python->layout, thread, &scratch->other))
            continue;

        size_t common = count_common(&scratch->first, &scratch->other, count);
        if (common > 0) {
            count = common;
            walks++;
        } else if (count == 0 || scratch->other.count > scratch->first.count) {
            /* Of two walks with different roots, the shorter was cut off, as by a yield. */
            scratch->first.count = scratch->other.count;
            memcpy(scratch->first.links, scratch->other.links,
                   scratch->first.count * sizeof(struct link));
            count = copy_code(scratch, python, MIN(scratch->first.count, SNAPSHOT_DEPTH_MAX));
            for (size_t i = 0; i < count; i++)
                hashes[i] = scratch->copies.items[i].hash;
            walks = 1;
            if (scratch->first.count == 0 && attempt > 0)
                return 0;
        }
    }

    size_t same = 0;
    count = walks == WALKS ? copy_code(scratch, python, count) : 0;
    while (same < count && hashes[same] == scratch->copies.items[same].hash)
        same++;
    return same;
}

static bool stands_still(struct snapshot_scratch *scratch, const struct python_layout *layout,
                         struct python_thread thread)
{
    size_t count = scratch->first.count;

    return count > 0 && scratch->confirmed == count &&
           walk(scratch, layout, thread, &scratch->other) && scratch->other.count == count &&
           count_common(&scratch->first, &scratch->other, count) == count &&
           scratch->first.links[0].instruction == scratch->other.links[0].instruction;
}

static void keep_frames(struct python_snapshot *snapshot, const struct python_layout *layout,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct link *link = from_root(&snapshot->scratch->first, i);
        const struct code_copy *copy = &snapshot->scratch->copies.items[i];
        const char *code = copy->object;
        intptr_t instruction = link->instruction;

        if (layout->minor > 10) {
            instruction = (instruction - (intptr_t)copy->bytecode) / CODE_UNIT;
            /* Its callees must not seem to be those of its caller. */
            if (link->bytecode && (uintptr_t)instruction >= length_of(layout, code))
                return;
            /* It has not begun, or was read between two calls. */
            if (instruction < (link->generator ? 0 : int_at(code, layout->code_first_traceable)) ||
                instruction >= (intptr_t)length_of(layout, code))
                continue;
        }
        snapshot->frames[snapshot->count++] =
            (struct python_frame){.code = code, .instruction = (int)instruction};
    }
}

static bool is_collecting(const struct python *python, const char *interpreter)
{
    char head[INTERPRETER_HEAD];
    int flag = 0;

    if (python->collecting)
        return peek(&flag, interpreter + python->collecting, sizeof(flag)) == 0 && flag;
    if (peek(head, interpreter, sizeof(head)) < 0)
        return false;
    for (size_t at = 0; at + GC_COLLECTING + sizeof(flag) <= sizeof(head); at += sizeof(void *)) {
        if (pointer_at(head, at + GC_YOUNGEST) == interpreter + at + GC_GENERATIONS)
            return int_at(head, at + GC_COLLECTING);
    }
    return false;
}

int python_snapshot_take(struct python_snapshot *snapshot, const struct python *python,
                         struct python_thread thread, bool has_slept)
{
    const char *interpreter = NULL;

    snapshot->count = 0;
    snapshot->collecting = false;
    if (!thread.state)
        return 0;
    if (!snapshot->scratch && !(snapshot->scratch = calloc(1, sizeof(*snapshot->scratch))))
        return -ENOMEM;

    int result = peek_prepare();
    if (result == 0)
        result =
            peek(&interpreter, (const char *)thread.state + THREAD_INTERPRETER, sizeof(void *));
    if (result < 0)
        return result == -EFAULT ? 0 : result;
    snapshot->collecting = is_collecting(python, interpreter);
    if (!has_slept || !stands_still(snapshot->scratch, python->layout, thread))
        snapshot->scratch->confirmed = confirm(snapshot->scratch, python, thread);
    keep_frames(snapshot, python->layout, snapshot->scratch->confirmed);
    return 0;
}

void python_snapshot_release(struct python_snapshot *snapshot)
{
    peek_release();
    free(snapshot->scratch);
    snapshot->scratch = NULL;
}
