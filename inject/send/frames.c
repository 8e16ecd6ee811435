#include "inject/send/frames.h"
#include "inject/loader/loader.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* One attempt fails when any module is unloaded meanwhile. */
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
static void check_witnesses(struct frames *frames)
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

static bool send_frame(struct frames *frames, uint32_t id)
{
    const struct node *node = &frames->stacks->tree.nodes[id];
    const char *texts[] = {node->name, node->file, NULL};
    uint64_t where = node->kind == HOST_NATIVE ? 0 : node->place;
    int64_t names[3];
    struct native_place place;

    if (node->kind == HOST_NATIVE && describe(frames, node->place, &place) &&
        loader_has_kept(frames->counted, node->place, node->place - 1 - place.address)) {
        add_canary(frames, node->place, &place);
        texts[0] = place.function;
        texts[1] = place.module;
        texts[2] = place.build_id;
        where = place.address;
    } else if (node->kind == HOST_NATIVE && loader_unloads() != frames->counted.unloads) {
        /* It stays unnamed, but later launches from this address get a frame of their own. */
        frames->stacks->generation++;
    }
    for (size_t i = 0; i < 3; i++)
        names[i] = dictionary_name(frames->dictionary, texts[i]);

    struct writer writer = link_begin(frames->dictionary->link, MESSAGE_FRAME, 7);
    writer_uint(&writer, id);
    writer_uint(&writer, node->parent);
    writer_uint(&writer, node->kind);
    for (size_t i = 0; i < 3; i++)
        writer_int(&writer, names[i]);
    writer_uint(&writer, where);
    return writer_end(&writer) == 0;
}

void frames_expect(struct frames *frames)
{
    struct loader_counts now = loader_count();

    if (now.unloads != frames->counted.unloads)
        check_witnesses(frames);
    frames->counted = now;
}

void frames_send(struct frames *frames)
{
    struct loader_counts now = loader_count();
    uint32_t count = frames->stacks->tree.count;

    if (now.unloads != frames->counted.unloads)
        check_witnesses(frames);
    while (frames->sent < count && send_frame(frames, frames->sent + 1))
        frames->sent++;
    if (frames->sent == count)
        frames->counted = now;
}

void frames_rest(struct frames *frames)
{
    native_symbols_release(&frames->symbols);
}
