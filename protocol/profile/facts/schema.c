#include "protocol/profile/facts/schema.h"

#include "protocol/base/json.h"
#include "protocol/base/memory.h"
#include "protocol/profile/file_id.h"
#include "protocol/protocol.h"
#include "protocol/settings/settings.h"

#include <stdlib.h>

enum field_type {
    FIELD_TEXT,
    FIELD_LINES,  /* see fact_lines() */
    FIELD_AMOUNT, /* an integer, not negative */
    FIELD_SUM,    /* likewise; see REPEATS_SUMMED */
    FIELD_FLAG,
};

/* A kind's fields end with one that has no key. */
struct fact_field {
    const char *key;
    enum field_type type;
    bool optional;
};

static const struct fact_field settings_fields[] = {
    {"tier", FIELD_TEXT, false},           {"traced", FIELD_FLAG, false},
    {"period_log2", FIELD_AMOUNT, true},   {"burst_ms", FIELD_AMOUNT, true},
    {"burst_percent", FIELD_AMOUNT, true}, {"duty_on_ms", FIELD_AMOUNT, true},
    {"duty_cycle_ms", FIELD_AMOUNT, true}, {"max_overhead_bp", FIELD_AMOUNT, true},
    {"alternate", FIELD_FLAG, true},       {0},
};

static char *settings_line(const json_t *fact)
{
    struct settings settings = {
        .tier = tier_named(span_of(json_text(fact, "tier"))),
        .trace = json_is_true(json_object_get(fact, "traced")),
        .period_log2 = (unsigned)json_number(fact, "period_log2"),
        .burst_ms = (unsigned)json_number(fact, "burst_ms"),
        .burst_percent = (unsigned)json_number(fact, "burst_percent"),
        .duty = {(unsigned)json_number(fact, "duty_on_ms"),
                 (unsigned)json_number(fact, "duty_cycle_ms")},
        .max_overhead = (unsigned)json_number(fact, "max_overhead_bp"),
        .alternate = json_is_true(json_object_get(fact, "alternate")),
    };
    char text[SETTINGS_TEXT_SIZE];

    return must_asprintf("tier: %s", settings.tier == TIER_NOT_GIVEN
                                         ? json_text(fact, "tier")
                                         : settings_describe(&settings, text));
}

static const struct fact_field gpu_fields[] = {
    {"name", FIELD_TEXT, false},
    {"sms", FIELD_AMOUNT, false},
    {"clock_mhz", FIELD_AMOUNT, false},
    {"period_log2", FIELD_AMOUNT, false},
    {0},
};

char *fact_gpu_model(const json_t *gpu)
{
    return must_asprintf("%s, %lld SMs at up to %lld MHz", json_text(gpu, "name"),
                         json_number(gpu, "sms"), json_number(gpu, "clock_mhz"));
}

static char *gpu_line(const json_t *fact)
{
    char *model = fact_gpu_model(fact);
    char *line = must_asprintf("gpu: %s, sampled every 2^%lld cycles", model,
                               json_number(fact, "period_log2"));

    free(model);
    return line;
}

static const struct fact_field note_fields[] = {
    {"text", FIELD_TEXT, false},
    {0},
};

static char *note_line(const json_t *fact)
{
    return must_asprintf("note: %s", json_text(fact, "text"));
}

static const struct fact_field busy_fields[] = {
    {"host", FIELD_TEXT, false},
    {"pid", FIELD_AMOUNT, false},
    {"device", FIELD_AMOUNT, false},
    {"busy_ns", FIELD_AMOUNT, false},
    {"attached_ns", FIELD_AMOUNT, false},
    {"birth", FIELD_AMOUNT, true},
    {"idle_ns", FIELD_AMOUNT, true},
    {"collectives_alone_ns", FIELD_AMOUNT, true},
    {0},
};

static char *busy_line(const json_t *fact)
{
    return must_asprintf("busy: %lld ns of %lld ns, GPU %lld, pid %lld, host %s",
                         json_number(fact, "busy_ns"), json_number(fact, "attached_ns"),
                         json_number(fact, "device"), json_number(fact, "pid"),
                         json_text(fact, "host"));
}

/* The last four are the measured time, weighted by that gauge. */
static const struct fact_field utilization_fields[] = {
    {"host", FIELD_TEXT, false},
    {"index", FIELD_AMOUNT, false},
    {"id", FIELD_TEXT, false},
    {"since_ns", FIELD_AMOUNT, false},
    {"until_ns", FIELD_AMOUNT, false},
    {"measured_ns", FIELD_AMOUNT, false},
    {"sm_ns", FIELD_AMOUNT, true},
    {"occupancy_ns", FIELD_AMOUNT, true},
    {"tensor_ns", FIELD_AMOUNT, true},
    {"dram_ns", FIELD_AMOUNT, true},
    {0},
};

static const struct fact_field ungauged_fields[] = {
    {"reason", FIELD_TEXT, false},
    {0},
};

static const struct fact_field steps_fields[] = {
    {"host", FIELD_TEXT, false},
    {"pid", FIELD_AMOUNT, false},
    {"birth", FIELD_AMOUNT, true},
    {"count", FIELD_AMOUNT, false},
    {"let_go", FIELD_FLAG, false},
    {"anchor", FIELD_TEXT, false},
    {"found_by", FIELD_TEXT, true},
    {"device", FIELD_AMOUNT, true},
    {"first_ns", FIELD_AMOUNT, true},
    {"launches", FIELD_AMOUNT, true},
    {"total_ns", FIELD_AMOUNT, true},
    {"idle_ns", FIELD_AMOUNT, true},
    {"median_ns", FIELD_AMOUNT, true},
    {"p90_ns", FIELD_AMOUNT, true},
    {"p99_ns", FIELD_AMOUNT, true},
    {"max_ns", FIELD_AMOUNT, true},
    {"warm_up", FIELD_AMOUNT, true},
    {"warm_up_ns", FIELD_AMOUNT, true},
    {"between_ns", FIELD_AMOUNT, true},
    {"after_ns", FIELD_AMOUNT, true},
    {0},
};

static char *steps_line(const json_t *fact)
{
    if (json_number(fact, "count") == 0)
        return must_strdup("");
    return must_asprintf("steps: %lld, with a median of %lld ns, pid %lld, host %s",
                         json_number(fact, "count"), json_number(fact, "median_ns"),
                         json_number(fact, "pid"), json_text(fact, "host"));
}

/* The first four are those of its steps. */
static const struct fact_field usual_idle_fields[] = {
    {"host", FIELD_TEXT, false},       {"pid", FIELD_AMOUNT, false},
    {"first_ns", FIELD_AMOUNT, false}, {"count", FIELD_AMOUNT, false},
    {"what", FIELD_TEXT, false},       {"place", FIELD_TEXT, false},
    {"inferred", FIELD_FLAG, false},   {"ns", FIELD_AMOUNT, false},
    {"usual_ns", FIELD_AMOUNT, false}, {0},
};

static const struct fact_field slow_step_fields[] = {
    {"host", FIELD_TEXT, false},
    {"pid", FIELD_AMOUNT, false},
    {"first_ns", FIELD_AMOUNT, false},
    {"count", FIELD_AMOUNT, false},
    {"step", FIELD_AMOUNT, false},
    {"start_ns", FIELD_AMOUNT, false},
    {"duration_ns", FIELD_AMOUNT, false},
    {"what", FIELD_TEXT, true},
    {"place", FIELD_TEXT, true},
    {"inferred", FIELD_FLAG, true},
    {"ns", FIELD_AMOUNT, true},
    {"usual_ns", FIELD_AMOUNT, true},
    {"runs", FIELD_AMOUNT, true},
    {"usual_runs", FIELD_AMOUNT, true},
    {0},
};

static char *no_line(const json_t *fact)
{
    (void)fact;
    return must_strdup("");
}

static const struct fact_field gpu_limits_fields[] = {
    [GPU_MAJOR] = {"major", FIELD_AMOUNT, false},
    [GPU_MINOR] = {"minor", FIELD_AMOUNT, false},
    [GPU_SMS] = {"sms", FIELD_AMOUNT, false},
    [GPU_SM_THREADS] = {"sm_threads", FIELD_AMOUNT, false},
    [GPU_SM_BLOCKS] = {"sm_blocks", FIELD_AMOUNT, false},
    [GPU_SM_REGISTERS] = {"sm_registers", FIELD_AMOUNT, false},
    [GPU_SM_SHARED] = {"sm_shared", FIELD_AMOUNT, false},
    [GPU_RESERVED_SHARED] = {"reserved_shared", FIELD_AMOUNT, false},
    [GPU_L2_BYTES] = {"l2_bytes", FIELD_AMOUNT, false},
    [GPU_MEMORY_KHZ] = {"memory_khz", FIELD_AMOUNT, false},
    [GPU_MEMORY_BUS_BITS] = {"memory_bus_bits", FIELD_AMOUNT, false},
    [GPU_FIELDS] = {"id", FIELD_TEXT, false},
    {"name", FIELD_TEXT, false},
    {0},
};

static const struct fact_field shape_fields[] = {
    [SHAPE_GRID_X] = {"grid_x", FIELD_AMOUNT, true},
    [SHAPE_GRID_Y] = {"grid_y", FIELD_AMOUNT, true},
    [SHAPE_GRID_Z] = {"grid_z", FIELD_AMOUNT, true},
    [SHAPE_BLOCK_X] = {"block_x", FIELD_AMOUNT, true},
    [SHAPE_BLOCK_Y] = {"block_y", FIELD_AMOUNT, true},
    [SHAPE_BLOCK_Z] = {"block_z", FIELD_AMOUNT, true},
    [SHAPE_CLUSTER_X] = {"cluster_x", FIELD_AMOUNT, true},
    [SHAPE_CLUSTER_Y] = {"cluster_y", FIELD_AMOUNT, true},
    [SHAPE_CLUSTER_Z] = {"cluster_z", FIELD_AMOUNT, true},
    [SHAPE_MAX_CLUSTERS] = {"max_clusters", FIELD_AMOUNT, true},
    [SHAPE_REGISTERS] = {"registers", FIELD_AMOUNT, true},
    [SHAPE_STATIC_SHARED] = {"static_shared", FIELD_AMOUNT, true},
    [SHAPE_DYNAMIC_SHARED] = {"dynamic_shared", FIELD_AMOUNT, true},
    [SHAPE_LOCAL] = {"local", FIELD_AMOUNT, true},
    [SHAPE_CARVEOUT] = {"carveout", FIELD_AMOUNT, true},
    [SHAPE_FIELDS] = {"kernel", FIELD_TEXT, false},
    {"kernel_id", FIELD_TEXT, false},
    {"gpu", FIELD_TEXT, false},
    {"runs", FIELD_SUM, false},
    {"ns", FIELD_SUM, false},
    {0},
};

static const struct fact_field file_fields[] = {
    {"name", FIELD_TEXT, false},
    {"size", FIELD_AMOUNT, false},
    {"modified", FIELD_AMOUNT, false},
    {"id", FIELD_TEXT, true},
    {0},
};

static char *file_line(const json_t *fact)
{
    char *title = file_fact_title(fact);
    char *line = must_asprintf("source: %lld bytes, modified %lld, %s", json_number(fact, "size"),
                               json_number(fact, "modified"), title);

    free(title);
    return line;
}

static const struct fact_field text_fields[] = {
    {"name", FIELD_TEXT, false},
    {"id", FIELD_TEXT, true},
    {"text", FIELD_LINES, true},
    {"missing", FIELD_TEXT, true},
    {0},
};

static char *text_line(const json_t *fact)
{
    char *title = file_fact_title(fact);
    char *line =
        json_object_get(fact, "text") ? must_asprintf("embedded: %s", title) : must_strdup("");

    free(title);
    return line;
}

static const struct fact_field code_fields[] = {
    {"module", FIELD_TEXT, false},        {"symbol", FIELD_LINES, false},
    {"architecture", FIELD_AMOUNT, true}, {"bytes", FIELD_LINES, true},
    {"files", FIELD_LINES, true},         {"lines", FIELD_LINES, true},
    {"missing", FIELD_TEXT, true},        {0},
};

const struct fact_schema fact_schema[FACT_KINDS] = {
    [FACT_SETTINGS] = {"settings", REPEATS_NEVER, settings_fields, settings_line},
    [FACT_GPU] = {"gpus", REPEATS_NEVER, gpu_fields, gpu_line},
    [FACT_NOTE] = {"notes", REPEATS_NEVER, note_fields, note_line},
    /* Two processes may look alike, and so may two files in a profile that gives them no id. */
    [FACT_BUSY] = {"busy", REPEATS_ALWAYS, busy_fields, busy_line},
    [FACT_UTILIZATION] = {"utilization", REPEATS_NEVER, utilization_fields, no_line},
    [FACT_UNGAUGED] = {"no_utilization", REPEATS_NEVER, ungauged_fields, no_line},
    [FACT_STEPS] = {"steps", REPEATS_NEVER, steps_fields, steps_line},
    [FACT_SLOW_STEP] = {"slow_steps", REPEATS_NEVER, slow_step_fields, no_line},
    [FACT_GPU_LIMITS] = {"gpu_limits", REPEATS_NEVER, gpu_limits_fields, no_line},
    [FACT_SHAPE] = {"shapes", REPEATS_SUMMED, shape_fields, no_line},
    [FACT_USUAL_IDLE] = {"usual_idle", REPEATS_NEVER, usual_idle_fields, no_line},
    [FACT_FILE] = {"files", REPEATS_IN_PART, file_fields, file_line},
    [FACT_TEXT] = {"texts", REPEATS_NEVER, text_fields, text_line},
    [FACT_CODE] = {"code", REPEATS_NEVER, code_fields, no_line},
};

json_t *fact_lines(struct span text)
{
    struct buffer shown = {0};

    while (text.size > 0) {
        struct span piece = span_split(&text, "\t\r\n");
        const char *end = piece.data + piece.size;

        text_escape(&shown, piece);
        buffer_append(&shown, end, (size_t)(text.data - end));
    }

    char *lines = must_buffer_string(&shown);
    json_t *string = json_string(lines);
    free(lines);
    return string;
}

/* NULL if the value has another type. */
static json_t *copy_value(enum field_type type, json_t *value)
{
    switch (type) {
    case FIELD_TEXT:
        return json_is_string(value) ? json_escaped(json_string_value(value)) : NULL;
    case FIELD_LINES:
        return json_is_string(value) ? fact_lines(span_of(json_string_value(value))) : NULL;
    case FIELD_AMOUNT:
    case FIELD_SUM:
        return json_is_integer(value) && json_integer_value(value) >= 0 ? json_incref(value) : NULL;
    case FIELD_FLAG:
        return json_is_boolean(value) ? json_incref(value) : NULL;
    }
    return NULL;
}

json_t *fact_conform(enum fact_kind kind, const json_t *fact)
{
    json_t *copy = json_object();

    for (const struct fact_field *field = fact_schema[kind].fields; field->key; field++) {
        json_t *value = json_object_get(fact, field->key);

        if ((value || !field->optional) &&
            json_object_set_new(copy, field->key, copy_value(field->type, value)) < 0) {
            json_decref(copy);
            return NULL;
        }
    }
    return copy;
}

const char *fact_field_key(enum fact_kind kind, size_t place)
{
    return fact_schema[kind].fields[place].key;
}

json_t *fact_without_sums(enum fact_kind kind, const json_t *fact, enum fact_detail detail)
{
    json_t *copy = json_object();

    for (const struct fact_field *field = fact_schema[kind].fields; field->key; field++) {
        json_t *value = json_object_get(fact, field->key);

        if (!value || (field->optional && detail != FACT_DETAIL_ALL))
            continue;
        if (field->type == FIELD_SUM)
            json_object_set_new(copy, field->key, json_integer(0));
        else if (field->type == FIELD_TEXT && detail == FACT_DETAIL_NONE)
            json_object_set_new(copy, field->key, json_string(""));
        else
            json_object_set(copy, field->key, value);
    }
    return copy;
}

void fact_add_sums(enum fact_kind kind, json_t *sum, const json_t *part)
{
    for (const struct fact_field *field = fact_schema[kind].fields; field->key; field++) {
        if (field->type == FIELD_SUM)
            json_object_set_new(sum, field->key,
                                json_count((uint64_t)json_number(sum, field->key) +
                                           (uint64_t)json_number(part, field->key)));
    }
}
