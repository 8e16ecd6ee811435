#include "tests/sim/driver/ledger.h"

#include <jansson.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/util.h"

struct kernel {
    const char *name;
    struct sim_kernel_counts on[SIM_DEVICES];
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel *kernels;
static uint64_t totals[SIM_COUNTS];
static struct sim_settings last_set;
static json_t *cupti_loaded;
static const char *_Atomic cupti_called;

static void add_counts(struct sim_kernel_counts *sum, const struct sim_kernel_counts *counts)
{
    sum->executions += counts->executions;
    sum->ns += counts->ns;
    sum->traced += counts->traced;
    sum->traced_ns += counts->traced_ns;
    sum->serialized += counts->serialized;
    sum->sampled += counts->sampled;
}

void sim_ledger_add_kernel(const char *name, uint32_t device, struct sim_kernel_counts counts)
{
    struct kernel *kernel;

    pthread_mutex_lock(&lock);
    HASH_FIND_PTR(kernels, &name, kernel);
    if (!kernel) {
        kernel = sim_allocate(sizeof(*kernel));
        kernel->name = name;
        HASH_ADD_PTR(kernels, name, kernel);
    }
    add_counts(&kernel->on[device], &counts);
    pthread_mutex_unlock(&lock);
}

void sim_ledger_add(enum sim_count count, uint64_t amount)
{
    pthread_mutex_lock(&lock);
    totals[count] += amount;
    pthread_mutex_unlock(&lock);
}

void sim_ledger_set(struct sim_settings settings)
{
    pthread_mutex_lock(&lock);
    if (settings.collection_mode)
        last_set.collection_mode = settings.collection_mode;
    if (settings.period_log2)
        last_set.period_log2 = settings.period_log2;
    if (settings.hardware_buffer_bytes)
        last_set.hardware_buffer_bytes = settings.hardware_buffer_bytes;
    pthread_mutex_unlock(&lock);
}

void sim_ledger_cupti_loaded(const char *path)
{
    pthread_mutex_lock(&lock);
    if (!cupti_loaded)
        cupti_loaded = json_array();
    json_array_append_new(cupti_loaded, json_string(path));
    pthread_mutex_unlock(&lock);
}

void sim_ledger_cupti_called(const char *path)
{
    cupti_called = path;
}

static void put_number(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void put_setting(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, value ? json_integer((json_int_t)value) : json_null());
}

static void put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text ? json_string_nocheck(text) : json_null());
}

static void put_counts(json_t *object, const struct sim_kernel_counts *counts)
{
    put_number(object, "executions", counts->executions);
    put_number(object, "ns", counts->ns);
    put_number(object, "traced", counts->traced);
    put_number(object, "traced_ns", counts->traced_ns);
    put_number(object, "serialized", counts->serialized);
    put_number(object, "sampled", counts->sampled);
}

static void put_kernels(json_t *ledger)
{
    struct sim_kernel_counts sum = {0};
    json_t *rows = json_array();

    for (const struct kernel *kernel = kernels; kernel; kernel = kernel->hh.next) {
        for (uint32_t device = 0; device < SIM_DEVICES; device++) {
            if (!kernel->on[device].executions)
                continue;
            json_t *row = json_object();
            put_text(row, "name", kernel->name);
            put_number(row, "device", device);
            put_counts(row, &kernel->on[device]);
            json_array_append_new(rows, row);
            add_counts(&sum, &kernel->on[device]);
        }
    }
    json_object_set_new(ledger, "kernels", rows);
    put_counts(ledger, &sum);
}

static void put_sampling(json_t *ledger)
{
    json_t *samples = json_object();

    put_number(samples, "generated", totals[COUNT_GENERATED]);
    put_number(samples, "delivered", totals[COUNT_DELIVERED]);
    put_number(samples, "not_issued_delivered", totals[COUNT_NOT_ISSUED_DELIVERED]);
    put_number(samples, "nonuser", totals[COUNT_NONUSER]);
    put_number(samples, "dropped", totals[COUNT_DROPPED]);
    json_object_set_new(ledger, "samples", samples);
    put_text(ledger, "collection_mode", last_set.collection_mode);
    put_setting(ledger, "period_log2", last_set.period_log2);
    put_setting(ledger, "hardware_buffer_bytes", last_set.hardware_buffer_bytes);
}

static void put_cupti(json_t *ledger)
{
    json_t *calls = json_object();

    for (enum sim_entry entry = 0; entry < SIM_ENTRY_COUNT; entry++) {
        if (strncmp(sim_entry_name(entry), "cupti", strlen("cupti")) == 0)
            put_number(calls, sim_entry_name(entry), sim_entry_calls(entry));
    }
    json_object_set_new(ledger, "calls", calls);
    json_object_set_new(ledger, "cupti_loaded",
                        cupti_loaded ? json_deep_copy(cupti_loaded) : json_array());
    put_text(ledger, "cupti_path", cupti_called);
    put_number(ledger, "records_dropped", totals[COUNT_RECORDS_DROPPED]);
}

void sim_ledger_write(const char *pattern)
{
    char path[PATH_MAX];
    char partial[PATH_MAX + 32];
    const char *mark = strstr(pattern, "%p");
    json_t *ledger = json_object();

    if (mark)
        snprintf(path, sizeof(path), "%.*s%d%s", (int)(mark - pattern), pattern, getpid(),
                 mark + 2);
    else
        snprintf(path, sizeof(path), "%s", pattern);
    snprintf(partial, sizeof(partial), "%s.%d.partial", path, gettid());

    pthread_mutex_lock(&lock);
    put_kernels(ledger);
    put_sampling(ledger);
    put_cupti(ledger);
    pthread_mutex_unlock(&lock);

    if (json_dump_file(ledger, partial, JSON_INDENT(1)) != 0 || rename(partial, path) != 0)
        sim_misuse("cannot write the ledger %s", path);
    json_decref(ledger);
}
