/*
 * Every host frame that has led to a launch, each under its caller. A frame is found by the hash of
 * its whole path, with no lock. Any thread may add. Nothing is ever removed or freed, so ids hold
 * across attaches and connections.
 */
#ifndef PCSAMP_INJECT_STACK_TREE_H
#define PCSAMP_INJECT_STACK_TREE_H

#include "protocol/protocol.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    TREE_ID_BITS = 18
};

struct node {
    uint64_t hash;
    const char *name, *file; /* NULL where there is none, as in a native frame */
    uint64_t place;          /* a line, or a return address */
    uint32_t parent;
    enum host_kind kind;
};

/* A way down from a root, which has id 0 and a hash of the caller's choice. */
struct path {
    uint64_t hash;
    uint32_t id;
};

struct tree {
    struct node *nodes;      /* by id, from 1 */
    _Atomic uint32_t *index; /* ids, by hash */
    _Atomic uint32_t count;  /* nodes up to this id are complete */
    pthread_mutex_t lock;    /* guards additions, and the rest; nothing nests in it */
    uint32_t counts[HOST_TRUNCATED + 1];
    struct text *texts;
    size_t text_bytes;
};

static inline uint64_t tree_extend(uint64_t hash, uint64_t key)
{
    hash = (hash ^ key) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* On a zeroed struct, before any other call. It may be repeated; false if memory is short. */
bool tree_open(struct tree *tree);
/* Extends the path by `key`. If that returns false, the frame is new, and tree_add() must follow.
 */
bool tree_step(const struct tree *tree, struct path *path, uint64_t key);
/* Copies the texts. Returns false, and ends the path with id 0, if there is no room. */
bool tree_add(struct tree *tree, struct path *path, struct node node);
/* Whether any frame has this name or file. */
bool tree_has_text(struct tree *tree, const char *given);

#endif
