#include "tests/sim/job/calls.h"

#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/util.h"
#include "tests/sim/job/background.h"
#include "tests/sim/job/options.h"

/* Host frames that tests look for. Their last stores keep them from becoming jumps, or one. */
void launch_from_a(const struct sim_launch *launch);
void launch_from_b(const struct sim_launch *launch);
static _Thread_local volatile char latest_site;

__attribute__((noinline)) void launch_from_a(const struct sim_launch *launch)
{
    sim_launch(launch);
    latest_site = 'a';
}

__attribute__((noinline)) void launch_from_b(const struct sim_launch *launch)
{
    sim_launch(launch);
    latest_site = 'b';
}

static struct options parse_launch(struct script *script, const char *default_api)
{
    const char *name = script_need(script, "module");
    const char *kernel = sim_intern(script_need(script, "kernel"));
    struct sim_module *module = sim_module_find(name);

    if (!module && strcmp(name, "-") != 0)
        sim_misuse("no module is called '%s'", name);
    return options_parse(script, default_api, module, kernel);
}

static void repeat(const struct options *options, uint64_t times)
{
    for (uint64_t i = 0; i < times; i++) {
        (options->site_b ? launch_from_b : launch_from_a)(&options->launch);
        if (times == FOREVER && background_joining())
            break;
        if (options->gap_ns)
            sim_wait_until(sim_now() + options->gap_ns);
    }
}

void calls_launch(struct script *script)
{
    struct options options = parse_launch(script, "cuLaunchKernel");

    repeat(&options, options.count);
    free(options.launch.samples);
}

void calls_graph(struct script *script)
{
    struct options options = parse_launch(script, "cuGraphLaunch");

    if (options.count == FOREVER)
        sim_misuse("a graph has a fixed count; use replays=forever");
    options.launch.executions = options.count;
    repeat(&options, options.replays);
    free(options.launch.samples);
}

static void capture(struct script *script, const char *default_api)
{
    struct sim_launch given = options_parse(script, default_api, NULL, NULL).launch;
    struct sim_call call = {given.api, given.context, given.stream, .result = given.result};

    sim_capture_call(&call);
}

void calls_capture_begin(struct script *script)
{
    capture(script, "cuStreamBeginCapture_v2");
}

void calls_capture_end(struct script *script)
{
    capture(script, "cuStreamEndCapture");
}

void calls_sync(struct script *script)
{
    sim_synchronize(script_context(script), "cuCtxSynchronize");
}

void calls_stream_sync(struct script *script)
{
    sim_synchronize(script_context(script), "cuStreamSynchronize");
}

void calls_event(struct script *script)
{
    struct sim_call call = {.api = sim_api_find("cuEventRecord"),
                            .context = script_context(script)};

    sim_call_enter(&call);
    sim_call_exit(&call);
}
