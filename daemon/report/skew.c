#include "daemon/report/skew.h"

#include "daemon/report/sm_time.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* With these, chance moves the shares of ten equal lines by less than 0.04 in all. */
    SAMPLES_ENOUGH = 1000,
};

/* In a kernel that takes this long, the skew is below the bias of the sampling period. */
static const uint64_t LONG = MILLISECOND;
static const double SKEW_TOLERATED = 0.05;
/* For chance, and since tracing also moves a few samples between the kernel's own instructions. */
static const double MARGIN = 0.1;

/* One kernel on one device. */
struct group {
    const struct process_report *report;
    struct row_list rows;
    uint64_t runs, traced_ns;
    double traced, untraced; /* samples */
    double occupied_ns;      /* by the traced samples */
};

static struct group add_up(const struct process_report *report, struct row_list rows)
{
    struct group group = {.report = report, .rows = rows};

    for (const struct row *row = rows.rows; row < rows.rows + rows.count; row++) {
        group.runs += row->values[VALUE_EXECUTIONS];
        group.traced_ns += row->values[VALUE_NANOSECONDS];
        if (process_report_is_untraced(report, row)) {
            group.untraced += (double)row->values[VALUE_SAMPLES];
        } else if (row_has_pc(row)) {
            group.traced += (double)row->values[VALUE_SAMPLES];
            group.occupied_ns += (double)sm_time(report, row);
        }
    }
    return group;
}

/*
 * The greatest share of the kernel's samples that tracing can have taken. It is bounded by the
 * non-user samples, which name no kernel, and by the samples that its time lacks.
 */
static double skew_max(const struct group *group)
{
    double non_user = (double)group->report->counters[COUNTER_SAMPLES_NON_USER];

    if (group->traced == 0 || (group->runs > 0 && group->traced_ns / LONG >= group->runs))
        return 0;

    double share = non_user / (non_user + group->traced);
    return group->traced_ns ? MIN(share, MAX(0, 1 - group->occupied_ns / (double)group->traced_ns))
                            : share;
}

static int by_pc(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;

    return (a->key.pc > b->key.pc) - (a->key.pc < b->key.pc);
}

/* The Kolmogorov-Smirnov distance of the two kinds by offset, which chance moves little. */
static double distance(const struct group *group)
{
    size_t count = group->rows.count;
    struct row *rows = must_memdup(group->rows.rows, count, sizeof(*rows));
    double lead = 0;
    double most = 0;

    qsort(rows, count, sizeof(*rows), by_pc);
    for (size_t i = 0; i < count; i++) {
        lead += (double)rows[i].values[VALUE_SAMPLES] /
                (process_report_is_untraced(group->report, &rows[i]) ? group->untraced
                                                                     : -group->traced);
        if (i + 1 == count || rows[i + 1].key.pc != rows[i].key.pc)
            most = MAX(most, MAX(lead, -lead));
    }
    free(rows);
    return most;
}

/* Samples that differ by more than tracing explains are of other work than the traced time. */
static bool keeps_untraced(const struct group *group)
{
    if (group->traced < SAMPLES_ENOUGH)
        return group->untraced > group->traced;
    return group->untraced >= SAMPLES_ENOUGH && skew_max(group) > SKEW_TOLERATED / 2 &&
           distance(group) <= skew_max(group) + MARGIN;
}

void skew_choose_samples(struct process_report *report, struct row_list *list,
                         struct caveats *caveats)
{
    size_t kept = 0;

    if (!report->settings.alternate)
        return;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && rows_share_time(&list->rows[first], &list->rows[end]))
            end++;

        struct group group =
            add_up(report, (struct row_list){.rows = list->rows + first, .count = end - first});
        bool untraced = keeps_untraced(&group);

        if (!untraced && skew_max(&group) > SKEW_TOLERATED)
            caveats_add(caveats, &list->rows[first].key, CAVEAT_LINES_SKEWED);
        for (const struct row *row = list->rows + first; row < list->rows + end; row++) {
            if (row_has_pc(row) && process_report_is_untraced(report, row) != untraced)
                report->counters[COUNTER_SAMPLES_SUPERSEDED] += row->values[VALUE_SAMPLES];
            else
                list->rows[kept++] = *row;
        }
    }
    list->count = kept;
}
