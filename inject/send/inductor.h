/*
 * Inductor launches a compiled graph's kernels from a generated Python file, its wrapper, whose
 * comments tell what each launch was made from. A wrapper is named by the hash of its contents, so
 * it never changes. For the sender's thread.
 */
#ifndef PCSAMP_INJECT_SEND_INDUCTOR_H
#define PCSAMP_INJECT_SEND_INDUCTOR_H

#include "inject/send/provenance.h"
#include "inject/stack/operations.h"

/* The wrapper that was read last. A zeroed struct has none. */
struct inductor {
    const char *path;
    struct buffer text;
    struct buffer lines; /* a pointer to each */
    struct buffer provenance;
    bool has_looked;  /* for that */
    bool has_handles; /* into it, as PyTorch writes where it keeps provenance */
};

struct compiled_launch {
    struct operations operations;
    struct traceback model; /* valid until the next call */
};

/* False unless this line of this file is such a launch. `path` must last. */
bool inductor_describe(struct inductor *inductor, const char *path, uint64_t line,
                       struct compiled_launch *launch);
void inductor_release(struct inductor *inductor);

#endif
