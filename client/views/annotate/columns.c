#include "client/views/annotate/columns.h"

#include "protocol/base/json.h"
#include "protocol/base/text.h"

#include <string.h>

enum {
    NUMBERS_WIDTH = 36,
    STALLS_SHOWN = 3,
    ORIGINS_SHOWN = 3,
    STALL_PERCENT_MIN = 5,
    DETAIL_PERCENT_MIN = 1, /* the stalls of lesser lines would bury the source */
};

double json_percent(const json_t *object, const char *key)
{
    return 100 * json_number_value(json_object_get(object, key));
}

double stall_percent(const json_t *sums, const json_t *stall)
{
    return 100 * json_number_value(json_array_get(stall, 1)) / (double)json_number(sums, "samples");
}

static void print_heading(FILE *out, const char *place)
{
    fprintf(out, "  %6s %8s %9s %10s %6s\n", "OWN", "INLINED", "TIME", "SAMPLES", place);
}

static bool print_numbers(FILE *out, const json_t *sums, double own, double inlined)
{
    bool few = json_is_true(json_object_get(sums, "few"));
    char own_text[16] = "";
    char inlined_text[16] = "";
    char samples[24];
    char time[24];

    if (own > 0 || inlined == 0)
        snprintf(own_text, sizeof(own_text), "%.1f%%", own);
    if (inlined > 0)
        snprintf(inlined_text, sizeof(inlined_text), "%.1f%%", inlined);
    snprintf(samples, sizeof(samples), "%s%lld", few ? "~" : "", json_number(sums, "samples"));
    fprintf(out, "  %6s %8s %9s %10s", own_text, inlined_text,
            text_duration(time, (uint64_t)json_number(sums, "ns")), samples);
    return few;
}

static void print_mix(FILE *out, const json_t *sums)
{
    json_t *stall;
    size_t index;

    json_array_foreach (json_object_get(sums, "stalls"), index, stall) {
        double percent = stall_percent(sums, stall);

        if (index == STALLS_SHOWN || (index > 0 && percent < STALL_PERCENT_MIN))
            break;
        fprintf(out, "%s%s %.0f%%", index ? ", " : "", json_string_value(json_array_get(stall, 0)),
                percent);
    }
    fputc('\n', out);
}

static void print_origins(FILE *out, const json_t *origins)
{
    size_t count = json_array_size(origins);

    fprintf(out, "inlined from");
    for (size_t i = 0; i < count && i < ORIGINS_SHOWN; i++) {
        const json_t *origin = json_array_get(origins, i);

        fprintf(out, "%s %s:%lld", i ? "," : "", json_text(origin, "file"),
                json_number(origin, "line"));
    }
    if (count > ORIGINS_SHOWN)
        fprintf(out, " and %zu more", count - ORIGINS_SHOWN);
    fputc('\n', out);
}

/* Prints stall reasons and inlined lines under the line's text, as a compiler does its remarks. */
static void print_details(FILE *out, const json_t *sums, const char *text)
{
    const json_t *origins = json_object_get(sums, "origins");
    int indent = (int)strspn(text, " ");

    if (json_percent(sums, "share") < DETAIL_PERCENT_MIN)
        return;
    fprintf(out, "  %*s | %*s^ ", NUMBERS_WIDTH + 7, "", indent, "");
    print_mix(out, sums);
    if (json_array_size(origins) > 0) {
        fprintf(out, "  %*s | %*s  ", NUMBERS_WIDTH + 7, "", indent, "");
        print_origins(out, origins);
    }
}

bool columns_print_lines(FILE *out, const json_t *rows, const json_t *lines)
{
    long long previous = 0;
    bool few = false;
    json_t *row;
    size_t index;

    print_heading(out, "LINE");
    json_array_foreach (rows, index, row) {
        const json_t *sums = json_object_get(row, "sums");
        long long number = json_number(row, "line");
        char key[24];

        if (index > 0 && number > previous + 1 && json_object_size(lines) > 0)
            fprintf(out, "  %*s\n", NUMBERS_WIDTH + 7, "...");
        previous = number;
        if (sums)
            few |=
                print_numbers(out, sums, json_percent(sums, "own"), json_percent(sums, "inlined"));
        else
            fprintf(out, "  %*s", NUMBERS_WIDTH, "");
        snprintf(key, sizeof(key), "%lld", number);

        const char *text = json_text(lines, key);
        fprintf(out, " %6s |%s%s\n", key, text[0] ? " " : "", text);
        if (sums)
            print_details(out, sums, text);
    }
    return few;
}

bool columns_print_offsets(FILE *out, const json_t *offsets)
{
    bool few = false;
    json_t *offset;
    size_t index;

    json_array_foreach (offsets, index, offset) {
        if (index == 0)
            print_heading(out, "OFFSET");
        few |= print_numbers(out, offset, json_percent(offset, "share"), 0);
        fprintf(out, " %6s | ", json_text(offset, "pc"));
        print_mix(out, offset);
    }
    return few;
}
