#include "client/commands/commands.h"
#include "client/subject/view.h"
#include "client/views/diff/changes.h"
#include "client/views/diff/conditions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CELL_SIZE = 48,
    RUN_CELLS_WIDTH = 47
};

static const char *signed_time(char out[static CELL_SIZE], int64_t nanoseconds)
{
    char time[24];

    snprintf(out, CELL_SIZE, "%s%s",
             nanoseconds > 0   ? "+"
             : nanoseconds < 0 ? "-"
                               : "",
             text_duration(time, (uint64_t)llabs(nanoseconds)));
    return out;
}

static const char *ratio(char out[static CELL_SIZE], double old, double new)
{
    if (old <= 0)
        return "-";
    if (new >= 10 * old)
        snprintf(out, CELL_SIZE, "x%.0f", new / old);
    else
        snprintf(out, CELL_SIZE, "%+.1f%%", 100 * (new - old) / old);
    return out;
}

static void print_times(FILE *out, const struct change *change)
{
    uint64_t old = change->values[OLD][VALUE_NANOSECONDS];
    uint64_t new = change->values[NEW][VALUE_NANOSECONDS];
    char cells[4][CELL_SIZE];

    fprintf(out, "%10s %10s %10s %8s", change->present[OLD] ? text_duration(cells[0], old) : "-",
            change->present[NEW] ? text_duration(cells[1], new) : "-",
            signed_time(cells[2], change_in_time(change)),
            !change->present[OLD]   ? "new"
            : !change->present[NEW] ? "gone"
                                    : ratio(cells[3], (double)old, (double)new));
}

static void print_runs(FILE *out, const struct change *change)
{
    char cells[SIDES + 1][CELL_SIZE] = {"-", "-"};
    double means[SIDES] = {0};

    for (enum side side = OLD; side < SIDES; side++) {
        const uint64_t *values = change->values[side];

        if (values[VALUE_EXECUTIONS] == 0)
            continue;
        means[side] = (double)values[VALUE_NANOSECONDS] / (double)values[VALUE_EXECUTIONS];
        text_duration(cells[side], values[VALUE_NANOSECONDS] / values[VALUE_EXECUTIONS]);
    }
    if (change->values[OLD][VALUE_EXECUTIONS] + change->values[NEW][VALUE_EXECUTIONS] == 0)
        fprintf(out, " %8s %8s", "-", "-");
    else
        fprintf(out, " %8" PRIu64 " %8" PRIu64, change->values[OLD][VALUE_EXECUTIONS],
                change->values[NEW][VALUE_EXECUTIONS]);
    fprintf(out, " %9s %9s %8s", cells[OLD], cells[NEW],
            means[NEW] > 0 ? ratio(cells[SIDES], means[OLD], means[NEW]) : "-");
}

static void print_change(struct printer *printer, const struct change *change, enum grouping by,
                         bool has_runs)
{
    const char *kernel = by == BY_LINE ? strchr(change->key, '\n') + 1 : change->key;

    print_times(printer->out, change);
    if (has_runs)
        print_runs(printer->out, change);
    fputs("  ", printer->out);
    if (by == BY_LINE)
        fprintf(printer->out, "%.*s in ", (int)(kernel - 1 - change->key), change->key);
    if (by == BY_STALL)
        fputs(change->key, printer->out);
    else
        printer_print_operation(printer, kernel);
    fputc('\n', printer->out);
}

static void add_to(struct change *sums, const struct change *change)
{
    sums->variance += change->variance;
    for (enum side side = OLD; side < SIDES; side++) {
        sums->present[side] = true;
        sums->values[side][VALUE_NANOSECONDS] += change->values[side][VALUE_NANOSECONDS];
    }
}

static void print_heading(FILE *out, unsigned number, enum grouping by, bool has_runs)
{
    static const char *const titles[] = {"Kernels by change in", "Lines by estimated change in",
                                         "Stall reasons by estimated change in"};
    static const char *const columns[] = {"KERNEL", "LINE", "STALL REASON"};
    bool kernels = table_holds_kernels(number);
    char basis[BASIS_TEXT_SIZE];

    fprintf(out, "\n%s %s\n%10s %10s %10s %8s",
            kernels ? titles[by] : "Copies and memsets by change in",
            basis_describe(table_basis(number), basis), "OLD", "NEW", "CHANGE", "");
    if (has_runs)
        fprintf(out, " %8s %8s %9s %9s %8s", "OLD RUNS", "NEW RUNS", "OLD MEAN", "NEW MEAN",
                "PER RUN");
    fprintf(out, "  %s\n", kernels ? columns[by] : "OPERATION");
}

static void print_changes(struct printer *printer, const struct changes *changes, enum grouping by,
                          bool has_runs)
{
    struct change more = {0};
    struct change all = {0};
    int gap = has_runs ? RUN_CELLS_WIDTH + 2 : 2;
    uint64_t clear = 0;
    uint64_t noisy = 0;

    for (const struct change *change = changes->list; change; change = change->hh.next) {
        add_to(&all, change);
        if (change_is_noise(change))
            noisy++;
        else if (clear++ < printer->limit)
            print_change(printer, change, by, has_runs);
        else
            add_to(&more, change);
    }
    if (clear > printer->limit) {
        print_times(printer->out, &more);
        fprintf(printer->out, "%*sin %" PRIu64 " more (--limit 0 shows all)\n", gap, "",
                clear - printer->limit);
    }
    if (by == BY_KERNEL) {
        print_times(printer->out, &all);
        fprintf(printer->out, "%*sin all%s\n", gap, "",
                change_is_noise(&all) ? ", which is within sampling noise" : "");
    }
    if (noisy > 0)
        fprintf(printer->out,
                "Not listed, as any change is within sampling noise: %" PRIu64 " of %" PRIu64 "\n",
                noisy, noisy + clear);
    if (changes->unsampled > 0)
        fprintf(printer->out, "Kernels left out, as a profile has no PC samples of them: %zu\n",
                changes->unsampled);
}

/* Whether the profile has time on this table's basis, or is empty and so has none on any. */
static bool can_compare(const struct tables *tables, const struct profile *profile, unsigned number)
{
    return profile->sample_count == 0 || tables->of[number % BASIS_COUNT] ||
           tables->of[number % BASIS_COUNT + BASIS_COUNT];
}

static void print_one_sided(FILE *out, unsigned number, const struct rank *const pair[SIDES])
{
    char basis[BASIS_TEXT_SIZE];
    char time[24];

    for (enum side side = OLD; side < SIDES; side++) {
        if (pair[side])
            fprintf(out, "\nNot compared, as only the %s profile has it: %s of %s %s\n",
                    side == OLD ? "old" : "new",
                    text_duration(time, pair[side]->values[VALUE_NANOSECONDS]),
                    table_holds_kernels(number) ? "kernels'" : "copies' and memsets'",
                    basis_describe(table_basis(number), basis));
    }
}

/* Returns whether it compared anything. */
static bool print_grouping(struct printer *printer, const struct subject *subjects,
                           enum grouping by, bool keep_tiers)
{
    struct tables tables[SIDES] = {0};
    bool compared = false;

    for (enum side side = OLD; side < SIDES; side++)
        changes_tabulate(&tables[side], subjects[side].profile, by, keep_tiers);
    for (unsigned i = 0; i < (by == BY_KERNEL ? TABLE_COUNT : BASIS_COUNT); i++) {
        const struct rank *pair[SIDES] = {tables[OLD].of[i], tables[NEW].of[i]};
        bool estimated = table_basis(i).estimated;

        if (!can_compare(&tables[OLD], subjects[OLD].profile, i) ||
            !can_compare(&tables[NEW], subjects[NEW].profile, i)) {
            if (by == BY_KERNEL)
                print_one_sided(printer->out, i, pair);
            continue;
        }

        struct changes changes = changes_find(pair, by, estimated);
        if (changes.list) {
            compared = true;
            print_heading(printer->out, i, by, by == BY_KERNEL && !estimated);
            print_changes(printer, &changes, by, by == BY_KERNEL && !estimated);
        }
        changes_release(&changes);
    }
    for (enum side side = OLD; side < SIDES; side++)
        tables_release(&tables[side]);
    return compared;
}

static enum status render(FILE *out, const struct subject *subjects, const struct options *options,
                          struct error *error)
{
    static const char *const lacks[] = {
        [BY_KERNEL] = "No kernels are compared: the profiles have no time of one kind.",
        [BY_LINE] = "No lines are compared: that needs PC samples and one kind of time in both.",
        [BY_STALL] =
            "No stall reasons are compared: that needs PC samples and one kind of time in both.",
    };
    const struct view_options *view = &options->view;
    struct printer printer = {.out = out, .names.whole = view->full_names, .limit = view->limit};
    /* Two tiers may be compared with each other, but not added up within one profile. */
    bool keep_tiers = basis_tiers_are_mixed(subjects[OLD].profile) ||
                      basis_tiers_are_mixed(subjects[NEW].profile);

    (void)error;
    for (enum side side = OLD; side < SIDES; side++)
        names_learn(&printer.names, subjects[side].profile);
    conditions_print(out, subjects);
    for (enum grouping by = BY_KERNEL; by <= BY_STALL; by++) {
        if ((view->by == BY_DEFAULT || view->by == by) &&
            !print_grouping(&printer, subjects, by, keep_tiers))
            fprintf(out, "\n%s\n", lacks[by]);
    }
    printer_finish(&printer);
    return STATUS_DONE;
}

int command_diff(struct options *options)
{
    return view_run(options, render);
}
