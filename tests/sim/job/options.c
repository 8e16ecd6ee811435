#include "tests/sim/job/options.h"

#include <string.h>

#include "tests/sim/driver/metrics.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/util.h"

#define LONGEST_NS (1000000000 * SIM_NS_PER_MS)

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

static struct sim_sample parse_sample(const struct sim_launch *launch, char *text)
{
    const char *function = strchr(text, '+') ? sim_intern(strsep(&text, "+")) : launch->kernel;
    const char *offset = strsep(&text, ":");
    const char *stall = strsep(&text, ":");
    const char *count = strsep(&text, ":");

    if (!count || !function)
        sim_misuse("a sample is [FUNCTION+]0xOFFSET:STALL:COUNT[:NOT_ISSUED], of a kernel");

    struct sim_sample sample = {
        .function = function,
        .function_index = launch->module ? sim_module_function(launch->module, function) : 0,
        .offset = sim_number(offset, UINT64_MAX),
        .metric = sim_metric_of_stall(stall),
        .count = (uint32_t)sim_number(count, UINT32_MAX),
    };
    if (text)
        sample.not_issued = (uint32_t)sim_number(text, sample.count);
    return sample;
}

static void parse_samples(struct sim_launch *launch, char *list)
{
    size_t count = 1;

    if (launch->samples)
        sim_misuse("samples= is given twice");
    for (const char *at = list; *at; at++)
        count += *at == ',';
    launch->samples = sim_allocate(count * sizeof(*launch->samples));
    while (list)
        launch->samples[launch->sample_count++] = parse_sample(launch, strsep(&list, ","));
}

static uint64_t parse_repeats(const char *text)
{
    return is(text, "forever") ? FOREVER : sim_number(text, FOREVER - 1);
}

static void parse_flag(struct options *options, const char *name)
{
    struct sim_launch *launch = &options->launch;

    if (is(name, "instant"))
        launch->instant = true;
    else if (is(name, "unfinished"))
        launch->unfinished = true;
    else if (is(name, "queued"))
        launch->queued = true;
    else if (is(name, "device-launch"))
        options->device_launch = true;
    else if (is(name, "loop"))
        launch->looped = true;
    else if (is(name, "dependent"))
        launch->dependent = true;
    else if (is(name, "releases"))
        launch->releases = true;
    else if (is(name, "copies"))
        launch->copies = true;
    else if (is(name, "pinned"))
        launch->pinned = true;
    else
        sim_misuse("no such option: %s", name);
}

static void parse_dimensions(uint32_t sizes[static 3], char *text)
{
    for (size_t i = 0; i < 3; i++)
        sizes[i] = text ? (uint32_t)sim_number(strsep(&text, ","), INT32_MAX) : 1;
}

/* Returns false for an option that is not about the shape. */
static bool parse_shape(struct sim_shape *shape, const char *name, char *value)
{
    if (is(name, "grid"))
        parse_dimensions(shape->grid, value);
    else if (is(name, "block"))
        parse_dimensions(shape->block, value);
    else if (is(name, "cluster"))
        parse_dimensions(shape->cluster, value);
    else if (is(name, "max_clusters"))
        shape->max_clusters = (uint32_t)sim_number(value, UINT16_MAX);
    else if (is(name, "registers"))
        shape->registers = (uint32_t)sim_number(value, UINT8_MAX);
    else if (is(name, "static_shared"))
        shape->static_shared = (uint32_t)sim_number(value, INT32_MAX);
    else if (is(name, "dynamic_shared"))
        shape->dynamic_shared = (uint32_t)sim_number(value, INT32_MAX);
    else if (is(name, "local"))
        shape->local = (uint32_t)sim_number(value, INT32_MAX);
    else if (is(name, "carveout"))
        shape->carveout = (uint8_t)sim_number(value, UINT8_MAX);
    else if (is(name, "cache"))
        shape->cache = (CUfunc_cache)sim_number(value, CU_FUNC_CACHE_PREFER_EQUAL);
    else
        return false;
    shape->asks_carveout |= is(name, "carveout");
    return true;
}

static void parse_setting(struct options *options, const char *name, char *value)
{
    struct sim_launch *launch = &options->launch;

    if (is(name, "count"))
        options->count = parse_repeats(value);
    else if (is(name, "replays"))
        options->replays = parse_repeats(value);
    else if (is(name, "gap_us"))
        options->gap_ns = sim_number(value, UINT32_MAX) * 1000;
    else if (is(name, "site") && (is(value, "a") || is(value, "b")))
        options->site_b = is(value, "b");
    else if (is(name, "ns"))
        launch->ns = sim_number(value, LONGEST_NS);
    else if (is(name, "api"))
        launch->api = sim_api_find(value);
    else if (is(name, "stream"))
        launch->stream = (uint32_t)sim_number(value, UINT32_MAX);
    else if (is(name, "result"))
        launch->result = (CUresult)sim_number(value, CUDA_ERROR_UNKNOWN);
    else if (is(name, "fault"))
        launch->fault = (CUresult)sim_number(value, CUDA_ERROR_UNKNOWN);
    else if (is(name, "samples"))
        parse_samples(launch, value);
    else if (is(name, "bytes"))
        launch->bytes = sim_number(value, UINT64_MAX);
    else if (is(name, "nonuser"))
        launch->nonuser = sim_number(value, UINT32_MAX);
    else if (is(name, "prologue"))
        launch->prologue = sim_number(value, UINT32_MAX);
    else if (is(name, "dropped"))
        launch->dropped = sim_number(value, UINT32_MAX);
    else if (is(name, "timestamps") && (is(value, "zero") || is(value, "reversed")))
        launch->timestamps = is(value, "zero") ? TIMESTAMPS_ZERO : TIMESTAMPS_REVERSED;
    else if (!parse_shape(&launch->shape, name, value))
        sim_misuse("no such option: %s=%s", name, value);
}

static enum sim_api_kind family(const struct sim_api *api)
{
    return api->kind < API_GRAPH_LAUNCH || api->kind == API_COPY ? API_LAUNCH : api->kind;
}

struct options options_parse(struct script *script, const char *default_api,
                             struct sim_module *module, const char *kernel)
{
    const struct sim_api *api = sim_api_find(default_api);
    struct options options = {
        .launch = {api, script_context(script), .stream = 7, .module = module, .kernel = kernel,
                   .executions = 1, .shape = {{SIM_GRID, 1, 1}, {SIM_BLOCK, 1, 1}, .registers = 32},
                   .ns = 1000},
        .count = 1,
        .replays = 1,
    };

    for (char *word; (word = script_next(script));) {
        const char *name = strsep(&word, "=");

        if (word)
            parse_setting(&options, name, word);
        else
            parse_flag(&options, name);
    }
    if (family(options.launch.api) != api->kind)
        sim_misuse("%s cannot stand for %s", options.launch.api->name, default_api);
    if (api->kind != API_GRAPH_LAUNCH &&
        (options.launch.copies || options.launch.looped || options.replays != 1))
        sim_misuse("only a graph has copies, a loop and replays");
    return options;
}
