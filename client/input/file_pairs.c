#include "client/input/file_pairs.h"

#include "protocol/base/json.h"
#include "protocol/base/memory.h"
#include "protocol/profile/file_id.h"

#include <stdlib.h>
#include <string.h>

typedef bool file_test(const json_t *a, const json_t *b);

struct side {
    json_t *unpaired; /* file facts */
    json_t *ids;      /* for file_ids_replace() */
};

static bool have_one_id(const json_t *a, const json_t *b)
{
    return !strcmp(json_text(a, "id"), json_text(b, "id"));
}

/* Matches a file that was edited. */
static bool have_one_path(const json_t *a, const json_t *b)
{
    return file_ids_share_path(json_text(a, "id"), json_text(b, "id"));
}

/* Matches one that was built in another directory, or has no namesake in one profile. */
static bool have_one_stamp(const json_t *a, const json_t *b)
{
    return json_number(a, "size") > 0 && file_facts_look_alike(a, b);
}

/* Matches one from another checkout. */
static bool have_one_size(const json_t *a, const json_t *b)
{
    return json_number(a, "size") > 0 && json_number(a, "size") == json_number(b, "size");
}

/* The index of the only file of that name that passes the test, or SIZE_MAX. */
static size_t find_only(const json_t *files, const json_t *wanted, file_test *test)
{
    size_t found = SIZE_MAX;
    json_t *file;
    size_t index;

    json_array_foreach (files, index, file) {
        if (strcmp(json_text(file, "name"), json_text(wanted, "name")) != 0 || !test(file, wanted))
            continue;
        if (found != SIZE_MAX)
            return SIZE_MAX;
        found = index;
    }
    return found;
}

static void rename_file(struct side *side, const json_t *file, const char *id)
{
    char *title = file_fact_title(file);

    json_object_set_new(side->ids, title, json_string(id));
    free(title);
}

static void pair_by(struct side *old, struct side *new, file_test *test)
{
    for (size_t i = json_array_size(old->unpaired); i-- > 0;) {
        const json_t *before = json_array_get(old->unpaired, i);
        size_t index = find_only(new->unpaired, before, test);
        const json_t *after = json_array_get(new->unpaired, index);

        if (!after || find_only(old->unpaired, after, test) != i)
            continue;
        if (!json_text(after, "id")[0] && json_text(before, "id")[0])
            rename_file(new, after, json_text(before, "id"));
        else if (!have_one_id(before, after))
            rename_file(old, before, json_text(after, "id"));
        json_array_remove(old->unpaired, i);
        json_array_remove(new->unpaired, index);
    }
}

/* Files that share both name and id are left out: the profile has mixed their lines. */
static struct side side_of(const struct input *input)
{
    const json_t *files = input->facts.lists[FACT_FILE];
    struct side side = {json_array(), json_object()};
    json_t *file;
    size_t index;

    json_array_foreach (files, index, file) {
        if (find_only(files, file, have_one_id) == index)
            json_array_append(side.unpaired, file);
    }
    return side;
}

static void side_apply(struct side *side, struct input *input)
{
    file_ids_replace(input->profile, side->ids);
    json_decref(side->unpaired);
    json_decref(side->ids);
}

void file_pairs_align(struct input *old, struct input *new)
{
    static file_test *const tests[] = {have_one_id, have_one_path, have_one_stamp, have_one_size};
    struct side before = side_of(old);
    struct side after = side_of(new);

    for (size_t i = 0; i < COUNT_OF(tests); i++)
        pair_by(&before, &after, tests[i]);
    side_apply(&before, old);
    side_apply(&after, new);
}
