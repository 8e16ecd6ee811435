#include "inject/send/frames.h"
#include "inject/loader/loader.h"
#include "inject/send/model_lines.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* One attempt fails when the module may have been unloaded meanwhile. */
static bool describe(struct frames *frames, uintptr_t address, struct native_place *place)
{
    for (int attempt = 0; attempt < 3; attempt++) {
        if (native_describe(&frames->symbols, address, place))
            return true;
    }
    return false;
}

static uint64_t module_of(const struct native_place *place)
{
    return XXH3_64bits_withSeed(place->module, strlen(place->module),
                                XXH3_64bits(place->build_id, strlen(place->build_id)));
}

static void add_canary(struct frames *frames, uintptr_t address, const struct native_place *place)
{
    struct canary canary = {address, place->address, module_of(place)};

    for (size_t i = 0; i < frames->canary_count; i++) {
        if (frames->canaries[i].module == canary.module)
            return;
    }
    if (frames->canary_count < CANARIES_MAX)
        frames->canaries[frames->canary_count++] = canary;
}

/* Once a module with frames is gone, its addresses may be another's, so all are named anew. */
static void check_canaries(struct frames *frames)
{
    bool changed = frames->canary_count == CANARIES_MAX;
    struct native_place place;

    for (size_t i = 0; !changed && i < frames->canary_count; i++) {
        const struct canary *canary = &frames->canaries[i];

        changed = !describe(frames, canary->address, &place) || place.address != canary->offset ||
                  module_of(&place) != canary->module;
    }
    if (changed) {
        frames->stacks->generation++;
        frames->canary_count = 0;
    }
}

static bool define(struct frames *frames, uint32_t id, const struct node *node,
                   const char *build_id)
{
    int64_t names[] = {dictionary_name(frames->dictionary, node->name),
                       dictionary_name(frames->dictionary, node->file),
                       dictionary_name(frames->dictionary, build_id)};
    struct writer writer = link_begin(frames->dictionary->link, MESSAGE_FRAME, 7);

    writer_uint(&writer, id);
    writer_uint(&writer, node->parent);
    writer_uint(&writer, node->kind);
    for (size_t i = 0; i < 3; i++)
        writer_int(&writer, names[i]);
    writer_uint(&writer, node->place);
    return writer_end(&writer) == 0;
}

static bool send_native(struct frames *frames, uint32_t id, const struct node *node)
{
    struct node named = {.parent = node->parent, .kind = HOST_NATIVE};
    struct native_place place;

    if (describe(frames, node->place, &place) &&
        loader_has_kept(frames->counted, node->place, node->place - 1 - place.address)) {
        add_canary(frames, node->place, &place);
        named.name = place.function;
        named.file = place.module;
        named.place = place.address;
    } else if (loader_unloads() != frames->counted.unloads) {
        /* It stays unnamed, but later launches from this address get a frame of their own. */
        frames->stacks->generation++;
    }
    return define(frames, id, &named, named.name ? place.build_id : NULL);
}

/* They count up, so a chain that ran out of memory goes on where it was. */
static bool define_spare(struct frames *frames, uint32_t id, const struct node *node)
{
    if (id > frames->last_spare && define(frames, id, node, NULL))
        frames->last_spare = id;
    return id <= frames->last_spare;
}

/*
 * Defines a wrapper's frame, its operations and the model's frames as a chain. The last of them
 * takes the id of the tree's node, under which the rest of the stack hangs. The others take
 * `spare` ones, of which there are as many as it needs.
 */
static bool send_chain(struct frames *frames, uint32_t id, struct node link,
                       const struct compiled_launch *launch, const uint32_t *spare)
{
    const struct traceback *model = &launch->model;
    char function[256];
    char file[1024];
    bool sent = define_spare(frames, *spare, &link);

    link = (struct node){.parent = *spare, .kind = HOST_OPERATION, .name = launch->operations.text};
    for (size_t i = 0; i < model->count; i++) {
        sent = sent && define_spare(frames, *++spare, &link);
        if (i == model->shared) {
            link = (struct node){.parent = *spare, .kind = HOST_INFERRED};
            sent = sent && define_spare(frames, *++spare, &link);
        }
        span_copy(model->frames[i].function, function, sizeof(function));
        span_copy(model->frames[i].file, file, sizeof(file));
        link = (struct node){.parent = *spare,
                             .kind = HOST_PYTHON,
                             .name = function,
                             .file = file,
                             .place = model->frames[i].line};
    }
    return sent && define(frames, id, &link, NULL);
}

static bool send_python(struct frames *frames, uint32_t id, struct node *node)
{
    struct tree *tree = &frames->stacks->tree;
    uint32_t spare[TRACEBACK_DEPTH_MAX + 2] = {0};
    struct compiled_launch launch;

    if (!inductor_describe(&frames->inductor, node->file, node->place, &launch))
        return define(frames, id, node, NULL);
    if (!frames->inductor.has_handles)
        stacks_report_no_provenance(frames->stacks);
    model_lines_check(&launch.model, tree, id);

    size_t needed = 1 + launch.model.count + (launch.model.shared < launch.model.count);
    bool fits = node->added + needed <= LIMIT_STACK_DEPTH - TREE_DEPTH_MAX;
    for (size_t i = 0; fits && i < needed; i++) {
        spare[i] = id;
        fits = tree_descend(tree, &spare[i], ~i, (struct node){.kind = HOST_RESERVED});
    }
    if (!fits)
        return define(frames, id, node, NULL);
    node->added = (uint8_t)(node->added + needed);
    return send_chain(frames, id, *node, &launch, spare);
}

static bool send_frame(struct frames *frames, uint32_t id)
{
    struct node *nodes = frames->stacks->tree.nodes;
    struct node *node = &nodes[id];

    node->added = nodes[node->parent].added;
    if (node->kind == HOST_NATIVE)
        return send_native(frames, id, node);
    if (node->kind == HOST_PYTHON)
        return send_python(frames, id, node);
    return node->kind == HOST_RESERVED || define(frames, id, node, NULL);
}

void frames_expect(struct frames *frames)
{
    struct loader_counts now = loader_count();

    if (now.unloads != frames->counted.unloads)
        check_canaries(frames);
    /* Graphs' nodes get their frames while the library is dormant. */
    if (frames->named == frames->stacks->tree.count)
        frames->counted = now;
    else if (frames->counted.loads == 0)
        frames->counted = frames->stacks->first_counts;
}

void frames_send(struct frames *frames)
{
    struct loader_counts now = loader_count();
    uint32_t count = frames->stacks->tree.count;

    if (now.unloads != frames->counted.unloads)
        check_canaries(frames);
    for (; frames->sent < count && send_frame(frames, frames->sent + 1); frames->sent++)
        frames->last_spare = 0;
    if (frames->sent == count) {
        frames->counted = now;
        frames->named = count;
    }
}

void frames_rest(struct frames *frames)
{
    native_symbols_release(&frames->symbols);
    inductor_release(&frames->inductor);
}
