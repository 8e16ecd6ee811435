/* What no input can reach unless the daemon has a fault: undecided labels, unbalanced books. */
#include "daemon/report/audit.h"
#include "daemon/report/labels.h"
#include "tests/unit/check_main.h"

static const char *value_of(struct labels *labels, const char *key)
{
    struct profile_sample sample = {.labels = labels->items, .label_count = labels->count};

    return profile_label(labels->profile, &sample, key);
}

static void assert_only_anomaly(struct process_report *report, const char *cause, json_int_t count)
{
    struct process process = {0};
    struct snapshot snapshot = {.name = (char *)"test", .reports = report, .report_count = 1};
    struct health health = {0};

    report->process = &process;
    audit_snapshot(&snapshot, &health);
    report->process = NULL;

    json_t *document = health_json(&health);
    json_t *anomalies = json_object_get(document, "anomalies");
    json_t *anomaly = json_array_get(anomalies, 0);
    ck_assert_uint_eq(json_array_size(anomalies), 1);
    ck_assert_str_eq(json_string_value(json_object_get(anomaly, "cause")), cause);
    ck_assert_int_eq(json_integer_value(json_object_get(anomaly, "count")), count);
    json_decref(document);
    health_release(&health);
}

START_TEST(zero_values_claim_nothing)
{
    struct labels labels = {.profile = profile_create()};
    struct process_report report = {.collected = true};

    labels_add_row(&labels, &(struct row){0}, CAVEAT_NONE);
    report.counters[COUNTER_LABELS_UNDECIDED] = labels_add_pc(&labels, &(struct pc_facts){0});
    ck_assert_pstr_eq(value_of(&labels, "gpu_serialized"), "unknown");
    ck_assert_pstr_eq(value_of(&labels, "gpu_pc_attrib"), "unset-pc-attrib");
    ck_assert_pstr_eq(value_of(&labels, "gpu_src_status"), "unset-src-status");
    ck_assert_ptr_null(value_of(&labels, "gpu_src_file"));
    assert_only_anomaly(&report, "labels_undecided", 2);
    profile_destroy(labels.profile);
}
END_TEST

START_TEST(books_that_do_not_balance)
{
    struct process_report report = {
        .collected = true,
        .settings.tier = TIER_CONTINUOUS,
        .counters = {[COUNTER_EXECUTIONS_RECEIVED] = 10,
                     [COUNTER_EXECUTIONS_ATTRIBUTED] = 6,
                     [COUNTER_EXECUTIONS_DROPPED] = 1,
                     [COUNTER_SAMPLES_RECEIVED] = 100,
                     [COUNTER_SAMPLES_ATTRIBUTED] = 140},
    };

    assert_only_anomaly(&report, "unbalanced", 43);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, zero_values_claim_nothing);
    tcase_add_test(tests, books_that_do_not_balance);
}
