/* PC records and the sampler's errors, as a client sees them. */
#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/metrics.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/util.h"
#include "tests/sim/selftest/fixture.h"
#include "tests/unit/check_main.h"

#define CONTROL(operation)                                             \
    cuptiPCSampling##operation(&(CUpti_PCSampling##operation##Params){ \
        sizeof(CUpti_PCSampling##operation##Params), NULL, launch.context})
#define SET(type, member, value)                                                              \
    set((CUpti_PCSamplingConfigurationInfo){CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##type, \
                                            .attributeData.member = {value}})

enum {
    LONG_SCOREBOARD = 14,
    WAIT = 36
};

static struct sim_launch launch;
static struct sim_sample samples[] = {
    {.offset = 0x10, .metric = LONG_SCOREBOARD, .count = 8, .not_issued = 6},
    {.offset = 0x10, .metric = WAIT, .count = 1},
    {.offset = 0x20, .metric = WAIT, .count = 2},
    {.offset = 0x30, .metric = WAIT, .count = 3},
};
static CUpti_PCSamplingStallReason reasons[2][SIM_METRICS];
static CUpti_PCSamplingPCData pcs[] = {{.stallReason = reasons[0]}, {.stallReason = reasons[1]}};
static CUpti_PCSamplingData page = {sizeof(page), 2, .pPcData = pcs};

static CUptiResult set(CUpti_PCSamplingConfigurationInfo info)
{
    CUpti_PCSamplingConfigurationInfoParams list = {sizeof(list), NULL, launch.context, 1, &info};

    ck_assert(!cuptiPCSamplingSetConfigurationAttribute(&list));
    return info.attributeStatus;
}

static CUptiResult get_data(void)
{
    CUpti_PCSamplingGetDataParams request = {sizeof(request), NULL, launch.context, &page};

    return cuptiPCSamplingGetData(&request);
}

static uint32_t count_of(const CUpti_PCSamplingPCData *pc, uint32_t metric)
{
    for (size_t i = 0; i < pc->stallReasonCount; i++) {
        if (pc->stallReason[i].pcSamplingStallReasonIndex == metric)
            return pc->stallReason[i].samples;
    }
    return 0;
}

static void enable(const char *knob, const char *value)
{
    launch = fixture_start(knob, value);
    launch.samples = samples;
    launch.sample_count = SIM_LENGTH(samples);
    for (size_t i = 0; i < launch.sample_count; i++)
        samples[i].function = launch.kernel;
    ck_assert_ptr_nonnull(dlopen(getenv("TEST_NVPERF"), RTLD_NOW));
    ck_assert(!CONTROL(Enable));
    ck_assert(!SET(SAMPLING_PERIOD, samplingPeriodData, 18));
}

START_TEST(continuous_records_add_up_and_come_in_pages)
{
    enable(NULL, NULL);
    launch.nonuser = 50;
    sim_launch(&launch);
    sim_launch(&launch);

    ck_assert(!get_data());
    ck_assert_uint_eq(page.totalNumPcs, 2);
    ck_assert_uint_eq(page.remainingNumPcs, 1);
    ck_assert_uint_eq(page.nonUsrKernelsTotalSamples, 100);
    ck_assert_uint_eq(page.totalSamples, 122);
    ck_assert_uint_eq(pcs[0].correlationId, 0);
    ck_assert_uint_eq(count_of(&pcs[0], LONG_SCOREBOARD), 16);
    ck_assert_uint_eq(count_of(&pcs[0], LONG_SCOREBOARD + 1), 12);
    ck_assert_uint_eq(count_of(&pcs[0], SIM_METRIC_SAMPLE_COUNT), 18);
    ck_assert_ptr_eq(pcs[0].functionName, pcs[1].functionName);

    ck_assert(!SET(SAMPLING_DATA_BUFFER, samplingDataBufferData, &page));
    ck_assert(!CONTROL(Disable));
    ck_assert_uint_eq(page.totalSamples, 6);
    ck_assert_uint_eq(pcs[0].pcOffset, 0x30);
    ck_assert_int_eq(get_data(), CUPTI_ERROR_INVALID_OPERATION);
}
END_TEST

START_TEST(serialized_records_name_their_launches_in_the_burst)
{
    enable(NULL, NULL);
    SET(COLLECTION_MODE, collectionModeData, CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED);
    ck_assert_int_eq(CONTROL(Start), CUPTI_ERROR_INVALID_OPERATION);
    SET(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1);
    launch.sample_count = 1;
    sim_launch(&launch);
    ck_assert(!CONTROL(Start));
    sim_launch(&launch);
    sim_launch(&launch);
    ck_assert(!CONTROL(Stop));
    sim_launch(&launch);

    ck_assert(!get_data());
    ck_assert_uint_eq(page.remainingNumPcs, 0);
    ck_assert_uint_eq(pcs[0].correlationId, 2);
    ck_assert_uint_eq(pcs[1].correlationId, 3);

    ck_assert(!SET(SAMPLING_DATA_BUFFER, samplingDataBufferData, &page) && !CONTROL(Start));
    for (int i = 0; i < 4; i++)
        sim_launch(&launch);
    ck_assert(!get_data() && !get_data());
    ck_assert_msg(page.totalNumPcs == 1 && pcs[0].correlationId == 0,
                  "ids end where the buffer does");
}
END_TEST

START_TEST(overflow_lasts_until_disable)
{
    enable(NULL, NULL);
    sim_hooks()->overflow(launch.context);
    sim_launch(&launch);
    ck_assert_int_eq(get_data(), CUPTI_ERROR_OUT_OF_MEMORY);
    ck_assert(page.hardwareBufferFull && page.totalNumPcs == 0);

    ck_assert(!CONTROL(Disable) && !CONTROL(Enable) && !get_data());
    sim_launch(&launch);
    ck_assert_msg(get_data() == CUPTI_ERROR_OUT_OF_MEMORY, "the default period must overflow");
}
END_TEST

START_TEST(blackwell_samples_only_with_defaults)
{
    enable("SIM_BLACKWELL", _i ? "silent" : "1");
    sim_launch(&launch);
    ck_assert_int_eq(get_data(), _i ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN);
    ck_assert_uint_eq(page.totalNumPcs, 0);

    ck_assert(!CONTROL(Disable) && !CONTROL(Enable));
    sim_launch(&launch);
    ck_assert(!get_data() && page.totalNumPcs == 2);
}
END_TEST

START_TEST(refusals)
{
    enable("SIM_REFUSE_ATTRIBUTE", "4");
    ck_assert_int_eq(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY), CUPTI_ERROR_NOT_COMPATIBLE);
    ck_assert_int_eq(SET(SAMPLING_PERIOD, samplingPeriodData, 32), CUPTI_ERROR_INVALID_OPERATION);
    ck_assert_int_eq(SET(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, 4096),
                     CUPTI_ERROR_NOT_SUPPORTED);

    sim_context_destroy(launch.context);
    ck_assert_int_eq(get_data(), CUPTI_ERROR_INVALID_CONTEXT);
}
END_TEST

static void own_checksum(const void *cubin, size_t size, uint64_t *checksum)
{
    ck_assert(size > SELFMAG && memcmp(cubin, ELFMAG, SELFMAG) == 0);
    *checksum = UINT64_MAX;
}

START_TEST(own_checksum_applies_to_later_modules_and_unloading_loses_samples)
{
    enable(NULL, NULL);
    CUpti_GetCubinCrcParams weak = {sizeof(weak), launch.module->cubin.size,
                                    launch.module->cubin.bytes, 0};
    ck_assert(!cuptiGetCubinCrc(&weak) && !cuptiRegisterComputeCrcCallback(own_checksum));

    launch.sample_count = 1;
    sim_launch(&launch);
    launch.module = fixture_load(launch.context);
    sim_launch(&launch);
    ck_assert(!get_data());
    ck_assert_uint_eq(pcs[0].cubinCrc, weak.cubinCrc);
    ck_assert_uint_eq(pcs[1].cubinCrc, UINT64_MAX);

    sim_launch(&launch);
    sim_module_unload(launch.module);
    ck_assert(!get_data() && page.totalNumPcs == 0);
}
END_TEST

START_TEST(weak_checksum_is_cuptis)
{
    uint8_t bytes[1000];

    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (uint8_t)i;
    /* From cuptiGetCubinCrc of CUDA 13.0. */
    ck_assert_uint_eq(sim_cubin_checksum(bytes, sizeof(bytes)), 0xb22f28fc);
}
END_TEST

START_TEST(function_index_comes_from_the_symbol_table)
{
    struct sim_module *module = fixture_start(NULL, NULL).module;
    struct sim_cubin cut = {module->cubin.bytes, module->cubin.size / 2};

    ck_assert_uint_eq(sim_module_function(module, "k_plain"), 34); /* as readelf -s shows */
    ck_assert_uint_eq(sim_module_function(module, "k_plai"), 0);
    ck_assert_uint_eq(sim_cubin_function(&cut, "k_plain"), 0);
}
END_TEST

START_TEST(metrics_come_once_each_and_out_of_order)
{
    char texts[SIM_METRICS][CUPTI_STALL_REASON_STRING_SIZE];
    char *names[SIM_METRICS];
    const char *by_index[SIM_METRICS] = {0};
    uint32_t indices[SIM_METRICS];
    CUpti_PCSamplingGetStallReasonsParams request = {
        sizeof(request), NULL, fixture_start(NULL, NULL).context, SIM_METRICS, indices, names};

    for (size_t i = 0; i < SIM_METRICS; i++)
        names[i] = texts[i];
    ck_assert(!cuptiPCSamplingGetStallReasons(&request));
    for (size_t i = 0; i < SIM_METRICS; i++) {
        ck_assert_ptr_null(by_index[indices[i]]);
        by_index[indices[i]] = names[i];
    }
    ck_assert_uint_gt(indices[0], indices[1]);
    ck_assert_pstr_eq(by_index[0], "smsp__pcsamp_sample_count");
    ck_assert_pstr_eq(by_index[14], "smsp__pcsamp_warps_issue_stalled_long_scoreboard");
    ck_assert_pstr_eq(by_index[39], "smsp__pcsamp_warps_issue_stalled_warpgroup_arrive_not_issued");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, continuous_records_add_up_and_come_in_pages);
    tcase_add_test(tests, serialized_records_name_their_launches_in_the_burst);
    tcase_add_test(tests, overflow_lasts_until_disable);
    tcase_add_loop_test(tests, blackwell_samples_only_with_defaults, 0, 2);
    tcase_add_test(tests, refusals);
    tcase_add_test(tests, own_checksum_applies_to_later_modules_and_unloading_loses_samples);
    tcase_add_test(tests, weak_checksum_is_cuptis);
    tcase_add_test(tests, function_index_comes_from_the_symbol_table);
    tcase_add_test(tests, metrics_come_once_each_and_out_of_order);
}
