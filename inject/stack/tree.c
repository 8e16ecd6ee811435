#include "inject/stack/tree.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION HASH_FNV
#include <uthash.h>

enum {
    NODES_MAX = 1 << TREE_ID_BITS,
    INDEX_SIZE = 2 * NODES_MAX,
    TEXT_BYTES_MAX = 8 << 20,
};

/* Shares of the nodes, so that no kind crowds another out. */
static const uint32_t max_nodes[] = {
    [HOST_RANGE] = NODES_MAX / 8,
    [HOST_PYTHON] = NODES_MAX / 2,
    [HOST_NATIVE] = NODES_MAX * 3 / 8 - 1024,
    [HOST_TRUNCATED] = 1000,
};

struct text {
    UT_hash_handle hh;
    char bytes[];
};

bool tree_open(struct tree *tree)
{
    if (!tree->nodes)
        tree->nodes = calloc(NODES_MAX, sizeof(*tree->nodes));
    if (tree->nodes && !tree->index) {
        pthread_mutex_init(&tree->lock, NULL);
        tree->index = calloc(INDEX_SIZE, sizeof(*tree->index));
    }
    return tree->index;
}

/* Returns the id that the slot holds, which is 0 where the hash would go. */
static uint32_t probe(const struct tree *tree, uint64_t hash, size_t *slot)
{
    for (*slot = (hash >> 32) % INDEX_SIZE;; *slot = (*slot + 1) % INDEX_SIZE) {
        uint32_t id = tree->index[*slot];

        if (id == 0 || tree->nodes[id].hash == hash)
            return id;
    }
}

bool tree_step(const struct tree *tree, struct path *path, uint64_t key)
{
    size_t slot;

    path->hash = tree_extend(path->hash, key);

    uint32_t id = probe(tree, path->hash, &slot);
    if (id != 0)
        path->id = id;
    return id != 0;
}

bool tree_has_text(struct tree *tree, const char *given)
{
    struct text *text;

    pthread_mutex_lock(&tree->lock);
    HASH_FIND(hh, tree->texts, given, strlen(given) + 1, text);
    pthread_mutex_unlock(&tree->lock);
    return text;
}

/* Replaces `*given` by the tree's own copy. */
static bool keep_text(struct tree *tree, const char **given)
{
    size_t size = *given ? strlen(*given) + 1 : 0;
    struct text *text;

    if (size == 0)
        return true;
    HASH_FIND(hh, tree->texts, *given, size, text);
    if (!text) {
        text = tree->text_bytes < TEXT_BYTES_MAX ? malloc(sizeof(*text) + size) : NULL;
        if (!text)
            return false;
        memcpy(text->bytes, *given, size);
        HASH_ADD_KEYPTR(hh, tree->texts, text->bytes, size, text);
        if (!text->hh.tbl) {
            free(text);
            return false;
        }
        tree->text_bytes += sizeof(*text) + size;
    }
    *given = text->bytes;
    return true;
}

bool tree_add(struct tree *tree, struct path *path, struct node node)
{
    size_t slot;

    node.hash = path->hash;
    node.parent = path->id;
    pthread_mutex_lock(&tree->lock);
    path->id = probe(tree, node.hash, &slot);
    if (path->id == 0 && tree->counts[node.kind] < max_nodes[node.kind] &&
        keep_text(tree, &node.name) && keep_text(tree, &node.file)) {
        path->id = tree->count + 1;
        tree->nodes[path->id] = node;
        tree->counts[node.kind]++;
        tree->count = path->id;
        tree->index[slot] = path->id;
    }
    pthread_mutex_unlock(&tree->lock);
    return path->id != 0;
}
