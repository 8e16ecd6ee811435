#include "daemon/report/skew.h"

#include "daemon/report/attribution.h"
#include "daemon/report/sm_time.h"
#include "daemon/report/source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    /* With fewer, chance moves the shares of ten equal lines by over 0.04 in all. */
    SAMPLES_ENOUGH = 1000,
};

static const double SKEW_TOLERATED = 0.05;
/* Tracing also moves samples between the kernel's own instructions, and so does chance. */
static const double MOVED_PER_TAKEN = 2;
static const double MARGIN = 0.1;

/* One kernel on one device. */
struct group {
    const struct process_report *report;
    struct row_list rows;
    uint64_t runs, traced_ns;
    double traced, untraced; /* samples */
    double occupied_ns;      /* by the traced samples */
    bool lacks_lines;
};

static bool lacks_lines(const struct process_report *report, const struct row *row)
{
    const struct function *function = &report->defined.functions[row->key.function];

    return source_resolve(report, function, row->key.pc).status == STATUS_NO_LINEINFO;
}

static struct group add_up(const struct process_report *report, struct row_list rows)
{
    struct group group = {.report = report, .rows = rows};

    for (const struct row *row = rows.rows; row < rows.rows + rows.count; row++) {
        group.runs += row->values[VALUE_EXECUTIONS];
        group.traced_ns += row->values[VALUE_NANOSECONDS];
        if (process_report_is_untraced(report, row)) {
            group.untraced += (double)row->values[VALUE_SAMPLES];
        } else if (row_has_pc(row)) {
            group.lacks_lines = group.traced > 0 ? group.lacks_lines : lacks_lines(report, row);
            group.traced += (double)row->values[VALUE_SAMPLES];
            group.occupied_ns += (double)sm_time(report, row);
        }
    }
    return group;
}

/*
 * The greatest share of the kernel's samples that tracing can have taken from its lines. It is
 * bounded by the non-user samples, which name no kernel, and by the samples that its time lacks.
 */
static double skew_max(const struct group *group)
{
    double non_user = (double)group->report->counters[COUNTER_SAMPLES_NON_USER];

    if (group->lacks_lines || group->traced == 0 ||
        (group->runs > 0 && group->traced_ns / SKEWED_KERNEL_NS >= group->runs))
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

/*
 * Where warps wait for their turn says nothing of the kernel's work, and tracing changes it at
 * will: it can move 0.47 of the samples while it takes 0.12.
 */
static bool shows_work(const struct process_report *report, const struct row *row)
{
    return row_has_pc(row) && row->values[VALUE_SAMPLES] > 0 &&
           (row->key.reason == NO_ID ||
            strcmp(report->defined.names[row->key.reason], "not_selected") != 0);
}

/* The Kolmogorov-Smirnov distance of the two kinds' work by offset, which chance moves little. */
static double distance(const struct group *group)
{
    struct row_list work = {0};
    double lead = 0;
    double most = 0;

    for (size_t i = 0; i < group->rows.count; i++)
        row_list_append(&work, &group->rows.rows[i],
                        shows_work(group->report, &group->rows.rows[i]));

    struct group sums = add_up(group->report, work);
    if (work.count > 0)
        qsort(work.rows, work.count, sizeof(*work.rows), by_pc);
    for (size_t i = 0; i < work.count; i++) {
        const struct row *row = &work.rows[i];

        lead += (double)row->values[VALUE_SAMPLES] /
                (process_report_is_untraced(group->report, row) ? sums.untraced : -sums.traced);
        if (i + 1 == work.count || row[1].key.pc != row->key.pc)
            most = MAX(most, MAX(lead, -lead));
    }
    row_list_release(&work);
    return most;
}

/* Samples that differ by more than tracing explains are of other work than the traced time. */
static bool keeps_untraced(const struct group *group)
{
    if (group->traced < SAMPLES_ENOUGH)
        return group->untraced > group->traced;
    return group->untraced >= SAMPLES_ENOUGH && skew_max(group) > SKEW_TOLERATED / 2 &&
           distance(group) <= MOVED_PER_TAKEN * skew_max(group) + MARGIN;
}

/* Here and below, `kept` is the start of the very list that is being read. */
static void keep_one_kind(struct process_report *report, struct row_list rows, bool untraced,
                          struct row_list *kept)
{
    for (const struct row *row = rows.rows; row < rows.rows + rows.count; row++) {
        if (row_has_pc(row) && process_report_is_untraced(report, row) != untraced)
            report->counters[COUNTER_SAMPLES_SUPERSEDED] += row->values[VALUE_SAMPLES];
        else
            kept->rows[kept->count++] = *row;
    }
}

/* The same kernel's rows in `earlier`, if they are of the same work; otherwise none. */
static struct row_list find_earlier(const struct group *group, const struct row_list *earlier)
{
    size_t first = 0;

    while (first < earlier->count && !rows_share_time(&earlier->rows[first], group->rows.rows))
        first++;
    if (first == earlier->count)
        return (struct row_list){0};

    struct row_list found = row_list_group(earlier, first);
    struct row_list both = {0};
    row_list_append(&both, group->rows.rows, group->rows.count);
    row_list_append(&both, found.rows, found.count);

    struct group joined = add_up(group->report, both);
    if (row_list_total(&found, VALUE_SAMPLES) < SAMPLES_ENOUGH || !keeps_untraced(&joined))
        found.count = 0;
    row_list_release(&both);
    return found;
}

/* The group keeps its number of samples, at the PCs of `earlier`, whose values this overwrites. */
static void spread_as_earlier(const struct group *group, struct row_list earlier,
                              struct row_list *kept, struct row_list *added)
{
    double scale =
        (group->traced + group->untraced) / (double)row_list_total(&earlier, VALUE_SAMPLES);

    rows_split_time(earlier.rows, earlier.count, row_list_total(&group->rows, VALUE_SAMPLES));
    for (struct row *row = earlier.rows; row < earlier.rows + earlier.count; row++) {
        uint64_t samples = row->values[VALUE_NANOSECONDS];
        uint64_t not_issued = (uint64_t)((double)row->values[VALUE_NOT_ISSUED] * scale + 0.5);

        *row = (struct row){
            row->key, {[VALUE_SAMPLES] = samples, [VALUE_NOT_ISSUED] = MIN(not_issued, samples)}};
        row_list_append(added, row, samples > 0);
    }
    for (const struct row *row = group->rows.rows; row < group->rows.rows + group->rows.count;
         row++) {
        if (!row_has_pc(row))
            kept->rows[kept->count++] = *row;
    }
}

void skew_choose_samples(struct process_report *report, struct row_list *list,
                         struct caveats *caveats)
{
    struct row_list earlier = {0};
    struct row_list kept = {.rows = list->rows};
    struct row_list added = {0};

    if (!report->settings.alternate)
        return;
    process_report_read_earlier(report, &earlier);
    attribute_prepare(report, &earlier);
    for (size_t first = 0; first < list->count;) {
        struct group group = add_up(report, row_list_group(list, first));
        bool untraced = keeps_untraced(&group);
        bool skewed = !untraced && skew_max(&group) > SKEW_TOLERATED;
        struct row_list borrowed = skewed ? find_earlier(&group, &earlier) : (struct row_list){0};

        if (skewed)
            caveats_add(caveats, &group.rows.rows->key,
                        borrowed.count ? CAVEAT_LINES_EARLIER : CAVEAT_LINES_SKEWED);
        if (borrowed.count)
            spread_as_earlier(&group, borrowed, &kept, &added);
        else
            keep_one_kind(report, group.rows, untraced, &kept);
        first += group.rows.count;
    }
    list->count = kept.count;
    row_list_append(list, added.rows, added.count);
    if (added.count > 0)
        row_list_coalesce(list);
    row_list_release(&added);
    row_list_release(&earlier);
}
