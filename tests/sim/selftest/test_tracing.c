/* Callbacks and activity records, as a client sees them. */
#include <stdlib.h>

#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/util.h"
#include "tests/sim/selftest/fixture.h"
#include "tests/unit/check_main.h"

#define BUFFER_SIZE 4096

static CUpti_ActivityKernel9 records[16];
static size_t record_count;
static size_t records_per_buffer;
static bool refuse_buffers;

static CUpti_CallbackData exits[4];
static size_t exit_count;
static CUresult last_result;

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = refuse_buffers ? NULL : malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *record_limit = records_per_buffer;
}

static void take_buffer(CUcontext owner, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)owner, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, used, &record);)
        records[record_count++] = *(CUpti_ActivityKernel9 *)record;
    free(buffer);
}

static struct sim_launch trace(void)
{
    struct sim_launch launch = fixture_start(NULL, NULL);

    ck_assert(!cuptiActivityRegisterCallbacks(lend_buffer, take_buffer));
    ck_assert(!cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    return launch;
}

static void on_call(void *userdata, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *data)
{
    const CUpti_CallbackData *call = data;

    (void)userdata, (void)domain, (void)id;
    if (call->callbackSite == CUPTI_API_ENTER) {
        *call->correlationData = call->correlationId;
    } else {
        ck_assert_uint_eq(*call->correlationData, call->correlationId);
        last_result = *(const CUresult *)call->functionReturnValue;
        exits[exit_count++] = *call;
    }
}

START_TEST(record_lies_inside_its_launch)
{
    struct sim_launch launch = trace();

    launch.ns = 300000;
    uint64_t before = sim_now();
    sim_launch(&launch);
    uint64_t after = sim_now();
    ck_assert_uint_eq(record_count, 0);

    cuptiActivityFlushAll(0);
    ck_assert_uint_eq(record_count, 1);
    ck_assert(before <= records[0].start && records[0].end <= after);
    ck_assert_uint_eq(records[0].end - records[0].start, 300000);
    ck_assert_uint_eq(records[0].deviceId, 3);
    ck_assert_str_eq(records[0].name, "k_plain");
}
END_TEST

START_TEST(unfinished_kernel_holds_its_buffer_back)
{
    struct sim_launch launch = trace();
    bool forced = _i;

    sim_launch(&launch);
    launch.unfinished = true;
    sim_launch(&launch);
    cuptiActivityFlushAll(0);
    ck_assert_uint_eq(record_count, 0);

    if (forced)
        cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    sim_synchronize(launch.context, "cuCtxSynchronize");
    cuptiActivityFlushAll(0);
    ck_assert_uint_eq(record_count, 2);
    ck_assert_uint_ne(records[0].end, 0);
    ck_assert_int_eq(records[1].start == 0 && records[1].end == 0, forced);
}
END_TEST

START_TEST(full_buffer_needs_no_flush_and_graph_shares_an_id)
{
    struct sim_launch launch = trace();

    records_per_buffer = 2;
    launch.api = sim_api_find("cuGraphLaunch");
    launch.handle = sim_graph_of(launch.module, launch.kernel);
    launch.executions = 3;
    sim_launch(&launch);
    ck_assert_uint_eq(record_count, 2);
    ck_assert_uint_eq(records[0].correlationId, records[1].correlationId);
    ck_assert_uint_ne(records[0].graphId, 0);
}
END_TEST

START_TEST(refused_buffer_drops_and_counts)
{
    struct sim_launch launch = trace();
    size_t dropped;

    refuse_buffers = true;
    sim_launch(&launch);
    sim_launch(&launch);
    cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    ck_assert_uint_eq(dropped, 2);
    cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    ck_assert_uint_eq(dropped, 0);
}
END_TEST

START_TEST(only_enabled_calls_call_back_and_ids_wrap)
{
    struct sim_launch launch = fixture_start("SIM_FIRST_CORRELATION", "0xfffffffe");
    CUpti_SubscriberHandle subscriber;

    cuptiSubscribe(&subscriber, on_call, NULL);
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz);
    sim_launch(&launch);
    launch.api = sim_api_find("cuLaunchKernelEx_ptsz");
    sim_launch(&launch);
    launch.result = CUDA_ERROR_INVALID_VALUE;
    sim_launch(&launch);

    ck_assert_uint_eq(exit_count, 2);
    ck_assert_uint_eq(exits[0].correlationId, UINT32_MAX);
    ck_assert_uint_eq(exits[1].correlationId, 1);
    ck_assert_str_eq(exits[0].symbolName, "k_plain");
    ck_assert_int_eq(last_result, CUDA_ERROR_INVALID_VALUE);
}
END_TEST

START_TEST(planned_failures_run_out)
{
    uint32_t version;
    int driver;

    fixture_start("SIM_FAIL", "cuptiGetVersion:35:1,cuDriverGetVersion:3");
    ck_assert_int_eq(cuptiGetVersion(&version), CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
    ck_assert_int_eq(cuptiGetVersion(&version), CUPTI_SUCCESS);
    ck_assert_int_eq(cuDriverGetVersion(&driver), CUDA_ERROR_NOT_INITIALIZED);
    ck_assert_int_eq(cuDriverGetVersion(&driver), CUDA_ERROR_NOT_INITIALIZED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, record_lies_inside_its_launch);
    tcase_add_loop_test(tests, unfinished_kernel_holds_its_buffer_back, 0, 2);
    tcase_add_test(tests, full_buffer_needs_no_flush_and_graph_shares_an_id);
    tcase_add_test(tests, refused_buffer_drops_and_counts);
    tcase_add_test(tests, only_enabled_calls_call_back_and_ids_wrap);
    tcase_add_test(tests, planned_failures_run_out);
}
