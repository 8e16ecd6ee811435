#include "protocol/profile/fleet/fleet.h"

#include "protocol/base/map.h"
#include "protocol/profile/file_id.h"
#include "protocol/profile/stack.h"
#include "protocol/settings/tags.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    KEY_MAX = 128,
    HASH_SUFFIX_SIZE = 20, /* dots and 16 digits */
    DROPPED = INT32_MAX,
};

/* The places are those in `moved` below. */
enum {
    STALL,
    SOURCE_FILE,
    SOURCE_LINE,
    SOURCE_ID,
    SITE_FILE,
    SITE_LINE,
    SITE_ID,
    MEMORY,
    MOVED_COUNT,
    PLACE_LABELS = SITE_FILE - SOURCE_FILE
};

static const char *const moved[] = {LABEL_STALL,          LABEL_SOURCE_FILE, LABEL_SOURCE_LINE,
                                    LABEL_SOURCE_FILE_ID, LABEL_SITE_FILE,   LABEL_SITE_LINE,
                                    LABEL_SITE_FILE_ID,   LABEL_MEMORY};
static const char *const dropped[] = {LABEL_PID, LABEL_PC, LABEL_MODULE, LABEL_UNTRACED,
                                      LABEL_SOURCE_FUNCTION};

struct made_frame {
    UT_hash_handle hh;
    uint32_t key[PLACE_LABELS]; /* a file, a line and an id, or a stall reason alone */
    uint32_t frame;
};

struct shaping {
    struct profile *profile;
    uint32_t moved[MOVED_COUNT];
    uint32_t *keys, *values, *frames; /* what each becomes, plus one; 0 until needed */
    struct made_frame *stalls, *places;
    struct profile_label folded;
    uint32_t truncated;
};

struct shaped_labels {
    struct profile_label items[FLEET_LABELS_MAX];
    uint32_t count;
};

/* Cut at a character, with a hash of the whole so that different texts stay different. */
static uint32_t shorten(struct profile *profile, const char *text, size_t max)
{
    size_t size = strlen(text);

    if (size <= max)
        return profile_string(profile, text);

    size_t kept = max - HASH_SUFFIX_SIZE;
    while (kept > 0 && ((unsigned char)text[kept] & 0xc0) == 0x80)
        kept--;

    char *cut = must_asprintf("%.*s...%016" PRIx64 "%s", (int)kept, text,
                              (uint64_t)XXH3_64bits(text, size), text[size - 1] == ']' ? "]" : "");
    uint32_t number = profile_string(profile, cut);
    free(cut);
    return number;
}

/* Servers take Prometheus's label names. A tag must not become one of ours, or one of theirs. */
static uint32_t shape_key(struct profile *profile, const char *key)
{
    char plain[KEY_MAX + 1] = "tag_";
    char *name = plain + strlen(plain);

    for (size_t i = 0; i < COUNT_OF(dropped); i++) {
        if (!strcmp(key, dropped[i]))
            return DROPPED;
    }
    span_copy(span_of(key), name, sizeof(plain) - (size_t)(name - plain));
    for (char *c = name; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';

    bool usable = (isalpha((unsigned char)name[0]) || (name[0] == '_' && name[1] != '_')) &&
                  (!strcmp(name, key) || !tag_is_reserved(name));
    return profile_string(profile, usable ? name : plain);
}

static uint32_t shape_frame(struct shaping *shaping, uint32_t number, bool operation)
{
    struct profile *profile = shaping->profile;

    if (!shaping->frames[number]) {
        struct profile_frame from = profile->frames[number];
        struct profile_frame frame = {
            .name = shorten(profile, profile->strings[from.name], FLEET_NAME_MAX)};

        if (!operation) {
            frame.file = shorten(profile, profile->strings[from.file], FLEET_VALUE_MAX);
            frame.line = from.line;
        }
        shaping->frames[number] = profile_intern_frame(profile, &frame) + 1;
    }
    return shaping->frames[number] - 1;
}

/* With no line, `subject` is a stall reason. */
static uint32_t make_frame(struct profile *profile, struct made_frame **made, uint32_t subject,
                           uint32_t line, uint32_t id)
{
    const uint32_t key[] = {subject, line, id};
    struct made_frame *entry;

    HASH_FIND(hh, *made, key, sizeof(key), entry);
    if (entry)
        return entry->frame;

    uint32_t text = shorten(profile, profile->strings[subject], FLEET_VALUE_MAX);
    uint64_t number = 0;
    span_number(span_of(profile->strings[line]), 0, UINT32_MAX, &number);

    char *title = file_title(profile->strings[text], profile->strings[id]);
    char *name = line ? must_asprintf(FRAME_SOURCE_PREFIX "%.*s:%" PRIu64 "]",
                                      FLEET_VALUE_MAX + FILE_ID_SIZE, title, number)
                      : must_asprintf(FRAME_STALL_PREFIX "%s]", profile->strings[text]);
    entry = must_calloc(1, sizeof(*entry));
    memcpy(entry->key, key, sizeof(key));
    entry->frame =
        profile_intern_frame(profile, &(struct profile_frame){.name = profile_string(profile, name),
                                                              .file = line ? text : 0,
                                                              .line = (uint32_t)number});
    HASH_ADD(hh, *made, key, sizeof(key), entry);
    free(name);
    free(title);
    return entry->frame;
}

static uint32_t memory_frame(struct profile *profile, uint32_t memory)
{
    char *name = must_asprintf(
        FRAME_MEMORY_PREFIX "%s]",
        profile->strings[shorten(profile, profile->strings[memory], FLEET_VALUE_MAX)]);
    uint32_t frame = profile_frame(profile, name, NULL);

    free(name);
    return frame;
}

static bool matters_most(const char *key)
{
    return tag_is_reserved(key) || !strcmp(key, LABEL_RANK) || !strcmp(key, LABEL_JOB);
}

/* False if the key is taken. */
static bool insert_label(struct shaped_labels *to, struct profile_label label)
{
    for (uint32_t i = 0; i < to->count; i++) {
        if (to->items[i].key == label.key)
            return false;
    }
    to->items[to->count++] = label;
    return true;
}

/* False if a label that should stay finds no place. */
static bool shape_label(struct shaping *shaping, struct profile_label label,
                        struct shaped_labels *to, uint32_t found[static MOVED_COUNT])
{
    struct profile *profile = shaping->profile;

    for (size_t i = 0; i < MOVED_COUNT; i++) {
        if (label.key == shaping->moved[i]) {
            found[i] = label.value;
            return true;
        }
    }
    if (!shaping->keys[label.key])
        shaping->keys[label.key] = shape_key(profile, profile->strings[label.key]) + 1;
    if (shaping->keys[label.key] - 1 == DROPPED || label.value == 0)
        return true;
    if (!shaping->values[label.value])
        shaping->values[label.value] =
            shorten(profile, profile->strings[label.value], FLEET_VALUE_MAX) + 1;
    return (to->count < FLEET_LABELS_MAX - 1 || label.key == shaping->folded.key) &&
           insert_label(to, (struct profile_label){shaping->keys[label.key] - 1,
                                                   shaping->values[label.value] - 1});
}

static void shape_labels(struct shaping *shaping, const struct profile_sample *from,
                         struct shaped_labels *to, uint32_t found[static MOVED_COUNT])
{
    bool crowded = profile_label_count(from) >= FLEET_LABELS_MAX;
    bool whole = true;

    for (int round = 0; round <= crowded; round++) {
        for (uint32_t i = 0; i < profile_label_count(from); i++) {
            struct profile_label label = profile_label_at(from, i);

            if (!crowded || matters_most(shaping->profile->strings[label.key]) == (round == 0))
                whole &= shape_label(shaping, label, to, found);
        }
    }
    if (!whole)
        insert_label(to, shaping->folded);
}

static void shape_sample(struct shaping *shaping, struct profile_sample *sample)
{
    struct profile *profile = shaping->profile;
    struct shaped_labels labels = {0};
    uint32_t frames[FLEET_DEPTH_MAX];
    uint32_t found[MOVED_COUNT] = {0};
    struct profile_sample to = *sample;
    uint32_t first = stack_split(profile, sample).device_depth;

    to.stack = frames;
    to.depth = 0;
    shape_labels(shaping, sample, &labels, found);
    profile_use_labels(&to, labels.items, labels.count);
    if (found[MEMORY])
        frames[to.depth++] = memory_frame(profile, found[MEMORY]);
    else if (found[STALL])
        frames[to.depth++] = make_frame(profile, &shaping->stalls, found[STALL], 0, 0);
    for (size_t file = SOURCE_FILE; file <= SITE_FILE && found[file] && found[file + 1];
         file += PLACE_LABELS)
        frames[to.depth++] =
            make_frame(profile, &shaping->places, found[file], found[file + 1], found[file + 2]);
    for (uint32_t i = first; i < sample->depth; i++) {
        if (to.depth == FLEET_DEPTH_MAX) {
            frames[to.depth - 1] = shaping->truncated;
            break;
        }
        frames[to.depth++] = shape_frame(shaping, sample->stack[i], i == first);
    }
    profile_replace(profile, sample, &to);
}

void fleet_reshape(struct profile *profile)
{
    struct shaping shaping = {.profile = profile};

    fleet_restore(profile);
    shaping.folded.key = profile_string(profile, LABEL_FOLDED);
    shaping.folded.value = profile_string(profile, "true");
    shaping.truncated = profile_frame(profile, FRAME_TRUNCATED, NULL);
    for (size_t i = 0; i < MOVED_COUNT; i++)
        shaping.moved[i] = profile_string(profile, moved[i]);
    shaping.keys = must_calloc(profile->string_count, sizeof(uint32_t));
    shaping.values = must_calloc(profile->string_count, sizeof(uint32_t));
    shaping.frames = must_calloc(profile->frame_count, sizeof(uint32_t));
    for (size_t i = 0; i < profile->sample_count; i++)
        shape_sample(&shaping, &profile->samples[i]);
    profile_coalesce(profile);
    MAP_DESTROY(shaping.places, free);
    MAP_DESTROY(shaping.stalls, free);
    free(shaping.frames);
    free(shaping.values);
    free(shaping.keys);
}

/* What a frame of this layout stands for, as string numbers. All 0 for any other frame. */
struct meaning {
    uint32_t stall, memory, file, line, id;
};

/* From a name like [gpu:src:TITLE:LINE]. */
static uint32_t id_in(struct profile *profile, const char *name)
{
    char *title = must_strdup(name);
    char *colon = strrchr(title, ':');

    if (colon)
        *colon = '\0';

    uint32_t id = profile_string(profile, file_title_id(title));
    free(title);
    return id;
}

static struct meaning meaning_of(struct profile *profile, struct profile_frame frame)
{
    const char *name = profile->strings[frame.name];
    struct meaning meaning = {0};
    char *text = NULL;
    bool stall = text_begins(name, FRAME_STALL_PREFIX);

    if (stall || text_begins(name, FRAME_MEMORY_PREFIX)) {
        text = must_strdup(name + strlen(stall ? FRAME_STALL_PREFIX : FRAME_MEMORY_PREFIX));
        *strchrnul(text + (text[0] ? strlen(text) - 1 : 0), ']') = '\0';
        *(stall ? &meaning.stall : &meaning.memory) = profile_string(profile, text);
    } else if (text_begins(name, FRAME_SOURCE_PREFIX) && frame.file) {
        text = must_asprintf("%" PRIu32, frame.line);
        meaning = (struct meaning){.file = frame.file, .line = profile_string(profile, text)};
        meaning.id = id_in(profile, name);
    }
    free(text);
    return meaning;
}

static void restore_sample(struct profile *profile, const struct meaning *meanings,
                           struct profile_sample *sample)
{
    uint32_t found[MOVED_COUNT] = {
        [STALL] = meanings[sample->stack[0]].stall, [MEMORY] = meanings[sample->stack[0]].memory};
    uint32_t taken = found[STALL] || found[MEMORY];

    for (size_t file = SOURCE_FILE;
         file <= SITE_FILE && taken < sample->depth && meanings[sample->stack[taken]].file;
         file += PLACE_LABELS, taken++) {
        found[file] = meanings[sample->stack[taken]].file;
        found[file + 1] = meanings[sample->stack[taken]].line;
        found[file + 2] = meanings[sample->stack[taken]].id;
    }
    if (taken == 0 || taken != stack_split(profile, sample).device_depth)
        return;

    struct profile_sample to = *sample;
    struct profile_label *labels =
        must_calloc(profile_label_count(sample) + MOVED_COUNT, sizeof(*labels));
    uint32_t count = 0;

    for (; count < profile_label_count(sample); count++)
        labels[count] = profile_label_at(sample, count);
    for (size_t i = 0; i < MOVED_COUNT; i++) {
        if (found[i])
            labels[count++] = (struct profile_label){profile_string(profile, moved[i]), found[i]};
    }
    to.stack += taken;
    to.depth -= taken;
    profile_use_labels(&to, labels, count);
    profile_replace(profile, sample, &to);
    free(labels);
}

void fleet_restore(struct profile *profile)
{
    struct meaning *meanings = must_calloc(profile->frame_count, sizeof(*meanings));
    bool any = false;

    for (size_t i = 0; i < profile->frame_count; i++) {
        meanings[i] = meaning_of(profile, profile->frames[i]);
        any |= meanings[i].stall || meanings[i].memory || meanings[i].file;
    }
    for (size_t i = 0; any && i < profile->sample_count; i++)
        restore_sample(profile, meanings, &profile->samples[i]);
    free(meanings);
}
