#include "client/views/hottest.h"

#include "client/views/ranking.h"
#include "protocol/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KERNELS_SHOWN = 10,
    LINES_SHOWN = 3,
    STALLS_SHOWN = 3,
    NAME_WIDTH = 100,
    PLACE_WIDTH = 40,
};

static const char *label(const struct profile *profile, const struct profile_sample *sample,
                         const char *key)
{
    const char *value = profile_label(profile, sample, key);

    return value ? value : "";
}

/* Time that was measured in different ways is never added up, so each way has its own table. */
static char *heading_of(const struct profile *profile, const struct profile_sample *sample)
{
    const char *tier = label(profile, sample, LABEL_TIER);
    const char *serialized = label(profile, sample, LABEL_SERIALIZED);
    const char *which = "";

    if (!strcmp(tier, "serialized"))
        which = !strcmp(serialized, "true")    ? ", in bursts: durations are inflated"
                : !strcmp(serialized, "false") ? ", between bursts"
                                               : ", perhaps in bursts: durations may be inflated";
    return must_asprintf("Hottest kernels by %s (tier %s%s)",
                         strcmp(label(profile, sample, LABEL_TIME), TIME_ESTIMATED) != 0
                             ? "traced time"
                             : TIME_ESTIMATED ", which is occupied SM time and not a duration",
                         tier, which);
}

static char *place_of(const struct profile *profile, const struct profile_sample *sample)
{
    const char *file = profile_label(profile, sample, LABEL_SOURCE_FILE);
    const char *site = profile_label(profile, sample, LABEL_SITE_FILE);
    const char *line = label(profile, sample, LABEL_SOURCE_LINE);

    if (!file)
        return must_asprintf("(%s)", label(profile, sample, LABEL_SOURCE_STATUS));
    if (!site)
        return must_asprintf("%s:%s", file, line);
    return must_asprintf("%s:%s, inlined at %s:%s", file, line, site,
                         label(profile, sample, LABEL_SITE_LINE));
}

static void add_sample(struct rank **tables, const struct profile *profile,
                       const struct profile_sample *sample)
{
    char *heading = heading_of(profile, sample);
    struct rank *table = ranking_add(tables, heading, sample);
    struct rank *kernel = ranking_add(
        &table->parts, profile->strings[profile->frames[sample->stack[0]].name], sample);

    free(heading);
    if (sample->values[VALUE_SAMPLES] == 0)
        return;

    char *place = place_of(profile, sample);
    const char *stall = profile_label(profile, sample, LABEL_STALL);
    ranking_add(&ranking_add(&kernel->parts, place, sample)->parts, stall ? stall : "unnamed",
                sample);
    free(place);
}

static double percent(const struct rank *part, const struct rank *whole, enum value value)
{
    uint64_t total = whole->values[value];

    return total ? 100.0 * (double)part->values[value] / (double)total : 0;
}

static double share(const struct rank *part, const struct rank *whole)
{
    return percent(part, whole, VALUE_SAMPLES);
}

static void print_line(FILE *out, const struct rank *line, const struct rank *kernel)
{
    const struct rank *stall = line->parts;

    fprintf(out, "%41s%5.1f%%  %-*s", "", share(line, kernel), PLACE_WIDTH, line->key);
    for (int i = 0; stall && i < STALLS_SHOWN && (i == 0 || share(stall, line) >= 1); i++) {
        fprintf(out, "%s%s %.0f%%", i ? ", " : "  ", stall->key, share(stall, line));
        stall = stall->hh.next;
    }
    fputc('\n', out);
}

static struct span kernel_name(const char *frame)
{
    struct span name = span_of(frame);
    size_t prefix = strlen(FRAME_KERNEL_PREFIX);

    if (name.size <= prefix || strncmp(frame, FRAME_KERNEL_PREFIX, prefix) != 0)
        return name;
    prefix += strncmp(frame + prefix, "void ", strlen("void ")) ? 0 : strlen("void ");
    return (struct span){frame + prefix, name.size > prefix ? name.size - prefix - 1 : 0};
}

static void print_kernel(FILE *out, const struct rank *kernel, const struct rank *table)
{
    uint64_t nanoseconds = kernel->values[VALUE_NANOSECONDS];
    uint64_t executions = kernel->values[VALUE_EXECUTIONS];
    const struct rank *line = kernel->parts;
    char name[NAME_WIDTH + 1];
    char time[24];
    char runs[24] = "-";
    char mean[24] = "-";

    if (executions > 0) {
        snprintf(runs, sizeof(runs), "%" PRIu64, executions);
        text_duration(mean, nanoseconds / executions);
    }
    fprintf(out, "%6.1f%% %10s %9s %10s  %s", percent(kernel, table, VALUE_NANOSECONDS),
            text_duration(time, nanoseconds), runs, mean,
            text_escape_into(name, sizeof(name), kernel_name(kernel->key)));
    if (nanoseconds == 0 && kernel->values[VALUE_SAMPLES] > 0)
        fprintf(out, " (%" PRIu64 " samples without time)", kernel->values[VALUE_SAMPLES]);
    fputc('\n', out);
    for (int i = 0; line && i < LINES_SHOWN && (i == 0 || share(line, kernel) >= 1); i++) {
        print_line(out, line, kernel);
        line = line->hh.next;
    }
}

static void print_table(FILE *out, const struct rank *table)
{
    size_t shown = 0;
    size_t others = 0;
    double others_share = 0;

    fprintf(out, "\n%s\n%7s %10s %9s %10s  %s\n", table->key, "SHARE", "TIME", "RUNS", "MEAN",
            table->values[VALUE_SAMPLES] ? "KERNEL, and by its PC samples: lines, stall reasons"
                                         : "KERNEL");
    for (const struct rank *kernel = table->parts; kernel; kernel = kernel->hh.next) {
        /* Samples without time rank last, however many they are. */
        bool timeless = kernel->values[VALUE_NANOSECONDS] == 0 &&
                        kernel->values[VALUE_SAMPLES] > table->values[VALUE_SAMPLES] / 20;

        if (shown++ < KERNELS_SHOWN || timeless) {
            print_kernel(out, kernel, table);
        } else {
            others++;
            others_share += percent(kernel, table, VALUE_NANOSECONDS);
        }
    }
    if (others > 0)
        fprintf(out, "%6.1f%% in %zu more\n", others_share, others);
}

void hottest_print(FILE *out, const struct profile *profile)
{
    struct rank *tables = NULL;

    for (size_t i = 0; i < profile->sample_count; i++)
        add_sample(&tables, profile, &profile->samples[i]);
    ranking_sort(&tables, VALUE_NANOSECONDS);
    for (struct rank *table = tables; table; table = table->hh.next) {
        for (struct rank *kernel = table->parts; kernel; kernel = kernel->hh.next)
            ranking_sort(&kernel->parts, VALUE_SAMPLES);
        print_table(out, table);
    }
    if (tables)
        fputc('\n', out);
    ranking_release(&tables);
}
