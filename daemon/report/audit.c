#include "daemon/report/audit.h"

#include "protocol/base/clock.h"
#include "protocol/base/map.h"
#include "protocol/base/memory.h"
#include "protocol/wire/birth.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

static uint64_t imbalance(const uint64_t *counters, enum counter received, enum counter attributed,
                          enum counter pending, uint64_t left_out)
{
    uint64_t placed = counters[attributed] + counters[pending] + left_out;

    return placed > counters[received] ? placed - counters[received] : counters[received] - placed;
}

static void balance_books(uint64_t *counters)
{
    uint64_t explained = counters[COUNTER_SAMPLES_RECEIVED] + counters[COUNTER_SAMPLES_NON_USER] +
                         counters[COUNTER_HARDWARE_DROPPED];

    if (counters[COUNTER_SAMPLES_TAKEN] > explained)
        counters[COUNTER_SAMPLES_UNREAD] = counters[COUNTER_SAMPLES_TAKEN] - explained;
    counters[COUNTER_UNBALANCED] =
        imbalance(counters, COUNTER_EXECUTIONS_RECEIVED, COUNTER_EXECUTIONS_ATTRIBUTED,
                  COUNTER_EXECUTIONS_PENDING, counters[COUNTER_EXECUTIONS_DROPPED]) +
        imbalance(counters, COUNTER_SAMPLES_RECEIVED, COUNTER_SAMPLES_ATTRIBUTED,
                  COUNTER_SAMPLES_PENDING,
                  counters[COUNTER_SAMPLES_DROPPED] + counters[COUNTER_SAMPLES_SUPERSEDED]);
}

/* With `may_idle` (others were sampled, or only a span is asked for), idleness is no anomaly. */
static bool lacks_samples(const struct process_report *report, bool may_idle)
{
    bool before_first_period =
        settings_cycle(&report->settings) && report->counters[COUNTER_ATTACHED_NS] == 0;

    return report->collected && !before_first_period && report->settings.tier != TIER_OFF &&
           report->counters[COUNTER_SAMPLES_RECEIVED] == 0 &&
           (report->counters[COUNTER_EXECUTIONS_RECEIVED] > 0 || !may_idle);
}

/* The library counts the time before a first launch as sampled, as it cannot foresee this. */
static bool got_no_sampler(const struct process_report *report)
{
    const uint64_t *counters = report->counters;

    return report->defined.sampler_count == 0 &&
           (counters[COUNTER_SAMPLER_DENIED] || counters[COUNTER_SAMPLER_BUSY] ||
            counters[COUNTER_SAMPLER_FAILED] || counters[COUNTER_LEASE_DENIED]);
}

/* The attach took most of the time and nothing ran after it, as behind one long kernel. */
static bool attached_too_late(const struct process_report *report)
{
    const uint64_t *counters = report->counters;

    return !settings_cycle(&report->settings) && counters[COUNTER_SELECTED_NS] > (uint64_t)SECOND &&
           counters[COUNTER_ATTACHED_NS] < counters[COUNTER_SELECTED_NS] / 2 &&
           counters[COUNTER_EXECUTIONS_RECEIVED] + counters[COUNTER_SAMPLES_TAKEN] == 0 &&
           !(counters[COUNTER_CUPTI_FAILED] || counters[COUNTER_CUPTI_MISSING] ||
             counters[COUNTER_CUPTI_HELD] || counters[COUNTER_ATTACH_DECLINED] ||
             counters[COUNTER_ALREADY_RUNNING] || counters[COUNTER_NOT_FLUSHED]);
}

static bool is_notable(uint64_t part, uint64_t whole)
{
    return (double)part * 100 > (double)whole * NON_USER_PERCENT_TOLERATED;
}

/*
 * The library can only tell that kernels may be hidden, and non-user samples have harmless causes
 * too. So this takes both, and where a trace can show it, kernels that went without samples.
 */
static bool hides_kernels(const struct process_report *report)
{
    const uint64_t *counters = report->counters;

    if (!(counters[COUNTER_KERNELS_EXPOSED] || report->cubins_missed) ||
        counters[COUNTER_GRAPHS_HIDDEN] ||
        !is_notable(counters[COUNTER_SAMPLES_NON_USER], counters[COUNTER_SAMPLES_TAKEN]))
        return false;
    if (report->settings.tier == TIER_SERIALIZED && counters[COUNTER_SAMPLES_RECEIVED] > 0)
        return false;
    return !report->settings.trace || is_notable(report->unsampled_ns, counters[COUNTER_TRACED_NS]);
}

/* Folds a finding into the first of `causes` that occurred, so that one cause is one anomaly. */
static void hand_to_cause(struct process_report *report, enum counter finding,
                          const enum counter *causes)
{
    while (*causes != COUNTER_COUNT && report->counters[*causes] == 0)
        causes++;
    if (*causes == COUNTER_COUNT || report->counters[finding] == 0 || !report->details[finding])
        return;

    char *own = report->details[*causes];
    report->details[*causes] =
        must_asprintf("%s%s%s", own ? own : "", own && *own ? "; " : "", report->details[finding]);
    report->counters[finding] = 0;
    free(own);
}

static void explain_findings(struct process_report *report)
{
    static const enum counter of_time[] = {COUNTER_DEVICE_FAULT,
                                           COUNTER_UNFINISHED,
                                           COUNTER_ACTIVITY_DROPPED,
                                           COUNTER_QUEUE_EXECUTIONS,
                                           COUNTER_DISCONNECTED_EXECUTIONS,
                                           COUNTER_BAD_TIMESTAMPS,
                                           COUNTER_CUPTI_FAILED,
                                           COUNTER_SAMPLER_BUSY,
                                           COUNTER_NOT_FLUSHED,
                                           COUNTER_MESSAGES_LOST,
                                           COUNTER_UNDEFINED,
                                           COUNTER_DEVICE_GRAPHS,
                                           COUNTER_COUNT};
    static const enum counter of_samples[] = {
        COUNTER_GRAPHS_HIDDEN,        COUNTER_KERNELS_HIDDEN, COUNTER_CONTEXT_UNSAMPLED,
        COUNTER_HARDWARE_BUFFER_FULL, COUNTER_QUEUE_SAMPLES,  COUNTER_DISCONNECTED_SAMPLES,
        COUNTER_NOT_FLUSHED,          COUNTER_COUNT};

    hand_to_cause(report, COUNTER_TIME_MISSING, of_time);
    hand_to_cause(report, COUNTER_SAMPLES_MISSING, of_samples);
    if (report->counters[COUNTER_SAMPLES_MISSING] > 0)
        report->counters[COUNTER_NO_SAMPLES] = 0;
}

static bool was_counted(const struct process_report *report, enum counter counter)
{
    for (report = report->earlier; report; report = report->earlier) {
        if (report->counters[counter] > 0)
            return true;
    }
    return false;
}

/* Counts a process once for each anomaly, however many reports it has. */
static void add_counter(const struct process_report *report, enum counter counter,
                        struct health *health)
{
    uint64_t value = report->counters[counter];
    const char *detail = report->details[counter];
    bool again = value > 0 && was_counted(report, counter);

    if (again && counter_counts_processes(counter))
        health_remember(health->entries[counter].details, detail);
    else
        health_add(health, counter, counter_counts_processes(counter) ? value > 0 : value,
                   again ? NULL : report->process->identity.shown, detail);
}

static void audit_process(struct process_report *report, bool may_idle, struct health *health)
{
    uint64_t *counters = report->counters;

    counters[COUNTER_PROCESSES] = report->collected && !report->resumes;
    counters[COUNTER_NO_SAMPLES] = lacks_samples(report, may_idle);
    counters[COUNTER_KERNELS_HIDDEN] = hides_kernels(report);
    explain_findings(report);
    balance_books(counters);
    counters[COUNTER_ATTACH_PENDING] &=
        counters[COUNTER_ATTACHED_NS] == 0 && !counters[COUNTER_NOT_FLUSHED];
    counters[COUNTER_ATTACH_PENDING] |= attached_too_late(report);
    counters[COUNTER_LEASE_DENIED] += counters[COUNTER_LEASE_WAITS] > 0 &&
                                      counters[COUNTER_LEASE_TURNS] == 0 &&
                                      counters[COUNTER_SAMPLES_TAKEN] == 0;
    if (report->settings.tier == TIER_SERIALIZED)
        counters[COUNTER_SAMPLED_NS] =
            MIN(counters[COUNTER_BURST_NS], counters[COUNTER_ATTACHED_NS]);
    else if (got_no_sampler(report))
        counters[COUNTER_SAMPLED_NS] = 0;
    if (report->collected)
        health->tiers[report->settings.tier] = true;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        add_counter(report, counter, health);
}

/* The span of each process's data, by which a merge notices the same data twice. */
static json_t *list_processes(const struct snapshot *snapshot)
{
    uint64_t own_namespace = birth_pid_namespace();
    json_t *processes = json_array();

    for (size_t i = 0; i < snapshot->report_count; i++) {
        const struct process_report *report = &snapshot->reports[i];
        const struct identity *identity = &report->process->identity;
        uint64_t space = identity->pid_namespace ? identity->pid_namespace : own_namespace;
        uint32_t birth = identity_short_birth(identity);
        int64_t first = INT64_MAX;
        int64_t last = 0;

        for (size_t k = 0; k < report->slice_count; k++) {
            if (slice_has_rows(report->slices[k])) {
                first = MIN(first, report->slices[k]->start);
                last = MAX(last, report->slices[k]->end);
            }
        }
        if (first > last)
            continue;
        /* A replay's slices bear the time of the replay, not of the work. */
        json_array_append_new(processes,
                              snapshot->replayed
                                  ? health_process_json(identity->host, identity->pid, 0, birth,
                                                        snapshot->span.first, snapshot->span.last)
                                  : health_process_json(identity->host, identity->pid,
                                                        (json_int_t)space, birth, first, last));
    }
    return processes;
}

/* Two dumps with the same id hold the same data where their spans overlap. */
static void add_source(const struct snapshot *snapshot, struct health *health)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct error traits;
    char id[17];

    gethostname(host, sizeof(host) - 1);
    /* A replay has its recording's start, so two daemons of one machine could not be told apart. */
    error_format(&traits, "%s %s %" PRId64 " %" PRId64 " %d", host, snapshot->name,
                 snapshot->capture_start, snapshot->viewer, snapshot->replayed ? getpid() : 0);
    snprintf(id, sizeof(id), "%016" PRIx64,
             (uint64_t)XXH3_64bits(traits.text, strlen(traits.text)));
    health_add_source(health, host, id, list_processes(snapshot));
}

void audit_snapshot(struct snapshot *snapshot, struct health *health)
{
    bool may_idle = snapshot->span.chosen;

    span_copy(span_of(snapshot->name), health->capture, sizeof(health->capture));
    health->running = snapshot->running;
    health->replayed = snapshot->replayed;
    for (size_t i = 0; i < snapshot->report_count; i++)
        may_idle |= snapshot->reports[i].counters[COUNTER_SAMPLES_RECEIVED] > 0;
    for (size_t i = 0; i < snapshot->report_count; i++)
        audit_process(&snapshot->reports[i], may_idle, health);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        health_add(health, counter, snapshot->counters[counter], NULL,
                   counter == COUNTER_LEFT_OUT           ? "the capture is full, so start a new one"
                   : counter == COUNTER_STATE_UNWRITABLE ? snapshot->unwritable
                                                         : NULL);
    snapshot->span.held =
        gaps_leave(&snapshot->missing, snapshot->span.since, snapshot->span.until);
    health->span = snapshot->span;
    add_source(snapshot, health);
    if (health_value(health, COUNTER_PROCESSES) == 0)
        health->tiers[snapshot->tier == TIER_NOT_GIVEN ? TIER_OFF : snapshot->tier] = true;
}
