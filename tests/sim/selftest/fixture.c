#include "tests/sim/selftest/fixture.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/util.h"

#define LARGEST_CUBIN ((size_t)1 << 20)

struct sim_module *fixture_load(CUcontext context)
{
    FILE *file = fopen(getenv("TEST_CUBIN"), "rb");
    struct sim_cubin cubin = {.bytes = sim_allocate(LARGEST_CUBIN)};

    ck_assert_ptr_nonnull(file);
    cubin.size = fread(cubin.bytes, 1, LARGEST_CUBIN, file);
    fclose(file);
    return sim_module_load(context, "m", cubin, false);
}

struct sim_launch fixture_start(const char *name, const char *value)
{
    if (name)
        setenv(name, value, 1);
    sim_knobs_read();

    CUcontext context = sim_context_create(3);
    return (struct sim_launch){
        .api = sim_api_find("cuLaunchKernel"),
        .context = context,
        .stream = 7,
        .module = fixture_load(context),
        .kernel = sim_intern("k_plain"),
        .executions = 1,
        .ns = 1000,
    };
}
