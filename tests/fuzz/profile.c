/* The input as a profile: read, written back, merged, folded and shown in most views. */
#include "client/facts/read.h"
#include "client/merge/merge.h"
#include "client/views/commands.h"
#include "protocol/base/memory.h"
#include "protocol/profile/fields.h"
#include "protocol/profile/fleet/fleet.h"
#include "protocol/profile/pprof.h"
#include "protocol/protocol.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORD(text)                                  \
    {                                               \
        .items = (const char *[]){text}, .count = 1 \
    }
#define SOURCES WORD(SOURCE_ROOT "/examples/hotspots")

enum {
    VARINT_MAX = 10
};

static const struct view {
    int (*command)(struct options *options);
    struct view_options options;
} views[] = {
    {command_top, {.by = BY_KERNEL, .limit = 2}},
    {command_top, {.by = BY_LINE, .limit = 20}},
    {command_top, {.by = BY_STALL, .limit = 2, .full_names = true}},
    {command_top, {.by = BY_CALLER, .limit = 20}},
    {command_top, {.by = BY_CALLER, .limit = 2, .all_frames = true}},
    {command_top, {.by = BY_RANK, .limit = 2}},
    {command_top, {.by = BY_NODE, .limit = 20}},
    {command_folded, {.value = VALUE_NANOSECONDS}},
    {command_folded, {.value = VALUE_SAMPLES, .kernels = WORD("s*e"), .labels = WORD("pid=812")}},
    {command_annotate, {.limit = 20, .source_paths = SOURCES}},
    {command_html, {.limit = 20, .source_paths = SOURCES}},
    {command_diff, {.by = BY_DEFAULT, .limit = 3}},
};

static void check_text(const struct profile *profile, uint32_t number)
{
    struct buffer escaped = {0};

    REQUIRE(number < profile->string_count);
    text_escape(&escaped, span_of(profile->strings[number]));
    REQUIRE(escaped.size == strlen(profile->strings[number]));
    buffer_release(&escaped);
}

static void add_up(const struct profile *profile, int64_t totals[static VALUE_COUNT])
{
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];

        REQUIRE(sample->depth > 0);
        for (size_t j = 0; j < VALUE_COUNT; j++)
            REQUIRE(!__builtin_add_overflow(totals[j], sample->values[j], &totals[j]));
    }
}

static bool has_facts(const struct profile *profile, struct error *error)
{
    struct facts facts = {0};
    int result = facts_read(&facts, profile, error);

    facts_release(&facts);
    return result == 0;
}

static bool every_other(void *count, const struct profile_sample *sample)
{
    (void)sample;
    return ++*(size_t *)count % 2;
}

/* A file with half of the samples and comments, for diff to compare with. */
static struct fuzz_file write_half(struct profile *profile)
{
    struct buffer bytes = {0};
    struct error error;
    int64_t written[VALUE_COUNT] = {0};
    int64_t read_back[VALUE_COUNT] = {0};

    profile_retain(profile, every_other, &(size_t){0});
    profile->comment_count /= 2;
    pprof_write(profile, &bytes);

    struct profile *again = pprof_read(&bytes, &error);
    REQUIRE(again);
    add_up(profile, written);
    add_up(again, read_back);
    REQUIRE(memcmp(written, read_back, sizeof(written)) == 0);
    profile_destroy(again);

    struct fuzz_file file = fuzz_file_create(bytes.data, bytes.size);
    buffer_release(&bytes);
    return file;
}

static void check_merge(const uint8_t *bytes, size_t size, enum layout layout,
                        const int64_t totals[static VALUE_COUNT])
{
    struct buffer file = fuzz_copy(bytes, size);
    struct merge_part parts[] = {{.name = "a", .file = file},
                                 {.name = "b", .host = "b", .file = file}};
    struct merge_result result =
        merge_parts(parts, COUNT_OF(parts),
                    &(struct merge_options){.finish = {.pc_label_cap = 2, .layout = layout}});
    struct profile *merged = pprof_read(&result.file, &(struct error){0});
    int64_t found[VALUE_COUNT] = {0};

    REQUIRE(merged && has_facts(merged, &(struct error){0}) && result.health && !parts[0].error);
    if (layout == LAYOUT_FLEET)
        fleet_fold(merged, &(struct fleet_limits){3, 400, 6, 2000});
    add_up(merged, found);
    for (size_t value = 0; value < VALUE_COUNT; value++)
        REQUIRE(found[value] - totals[value] == (parts[1].error ? 0 : totals[value]));
    profile_destroy(merged);
    json_decref(result.health);
    buffer_release(&result.file);
    free(parts[1].error);
    buffer_release(&file);
}

static void show(const struct view *view, char *path, char *other_path)
{
    struct fuzz_file output = fuzz_file_create(NULL, 0);
    struct options options = {
        .view = view->options,
        .operands = (char *[]){path, other_path},
        .operand_count = view->command == command_diff ? 2 : 1,
    };
    int real_stdout = dup(STDOUT_FILENO);

    options.view.output = "-";
    REQUIRE(real_stdout >= 0 && dup2(output.fd, STDOUT_FILENO) >= 0);
    int status = view->command(&options);
    REQUIRE(dup2(real_stdout, STDOUT_FILENO) >= 0);
    close(real_stdout);
    /* The filter may keep nothing, and folded will not add traced time to estimates. */
    REQUIRE(status == STATUS_DONE || view->command == command_folded);

    struct buffer shown = fuzz_read(output.fd);
    for (const char *control = "\a\b\r\x1b\x7f"; *control; control++)
        REQUIRE(!memchr(shown.data, *control, shown.size));
    REQUIRE(!memchr(shown.data, '\0', shown.size));
    buffer_release(&shown);
    fuzz_file_destroy(&output);
}

bool fuzz_decode(const uint8_t *bytes, size_t size)
{
    struct buffer input = fuzz_copy(bytes, size);
    struct error error;
    struct profile *profile = pprof_read(&input, &error);
    bool readable = profile && has_facts(profile, &error);

    buffer_release(&input);
    if (!readable) {
        profile_destroy(profile);
        REQUIRE(strncmp(error.text, "it ", 3) == 0);
        return false;
    }
    REQUIRE(pprof_may_begin(bytes, size) && pprof_may_begin(bytes, size / 2 + 1));

    int64_t totals[VALUE_COUNT] = {0};
    add_up(profile, totals);
    check_merge(bytes, size, LAYOUT_STACKS, totals);
    check_merge(bytes, size, LAYOUT_FLEET, totals);
    for (uint32_t i = 0; i < profile->string_count; i++)
        check_text(profile, i);

    struct fuzz_file whole = fuzz_file_create(bytes, size);
    struct fuzz_file half = write_half(profile);
    profile_destroy(profile);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        show(&views[i], whole.path, half.path);
    fuzz_file_destroy(&half);
    fuzz_file_destroy(&whole);
    return true;
}

/* libFuzzer defines the first and calls the second. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max, unsigned seed);

static void append_varint(struct buffer *out, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        buffer_append(out, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    buffer_append(out, &(uint8_t){(uint8_t)value}, 1);
}

/* Mostly changes one record and corrects its length, so that names can grow and shrink. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max, unsigned seed)
{
    struct fields file = {bytes, bytes + size, FIELDS_SOUND};
    struct field chosen = {0};
    struct field field;
    size_t start = 0;
    int count = 0;

    for (const uint8_t *at = bytes; fields_next(&file, &field); at = file.at) {
        if (field.nested && rand_r(&seed) % ++count == 0) {
            chosen = field;
            start = (size_t)(at - bytes);
        }
    }
    if (count == 0 || size + VARINT_MAX >= max || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(bytes, size, max);

    size_t length = (size_t)(chosen.body.end - chosen.body.at);
    size_t room = length + max - size - VARINT_MAX;
    uint8_t *body = memcpy(must_calloc(room, 1), chosen.body.at, length);
    struct buffer out = {0};

    length = LLVMFuzzerMutate(body, length, room);
    append_varint(&out, chosen.number << 3 | 2);
    append_varint(&out, length);
    buffer_append(&out, body, length);
    buffer_append(&out, chosen.body.end, (size_t)(bytes + size - chosen.body.end));
    memcpy(bytes + start, out.data, out.size);
    size = start + out.size;
    buffer_release(&out);
    free(body);
    return size;
}
