#include "client/analysis/spot.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/profile/stack.h"

#include <inttypes.h>

static const char unknown[] = "unknown";
static const char unnamed[] = "unnamed";
static const char folded[] = FOLDED_AWAY;

static const char *label_or(const struct profile *profile, const struct profile_sample *sample,
                            const char *key, const char *fallback)
{
    const char *value = profile_label(profile, sample, key);

    return value ? value : fallback;
}

static struct spot_line line_of(const struct profile *profile, const struct profile_sample *sample,
                                const char *file_key, const char *line_key)
{
    const char *file = profile_label(profile, sample, file_key);
    uint64_t number;

    if (!file ||
        !span_number(span_of(profile_label(profile, sample, line_key)), 1, UINT32_MAX, &number))
        return (struct spot_line){0};
    return (struct spot_line){file, (uint32_t)number};
}

struct spot spot_of(const struct profile *profile, const struct profile_sample *sample, bool placed)
{
    struct spot spot = {.status = label_or(profile, sample, LABEL_SOURCE_STATUS,
                                           sample->values[VALUE_SAMPLES] ? unknown : NULL)};

    if (!spot.status)
        return spot;
    spot.stall = label_or(profile, sample, LABEL_STALL, unnamed);
    if (stack_is_folded(profile, sample))
        spot.status = spot.stall = folded;
    if (!placed)
        return spot;
    spot.module = label_or(profile, sample, LABEL_MODULE, unknown);
    spot.offset = profile_label(profile, sample, LABEL_PC);
    spot.line = line_of(profile, sample, LABEL_SOURCE_FILE, LABEL_SOURCE_LINE);

    struct spot_line site = line_of(profile, sample, LABEL_SITE_FILE, LABEL_SITE_LINE);
    if (spot.line.file && (site.file != spot.line.file || site.number != spot.line.number))
        spot.site = site;
    return spot;
}

char *spot_describe(const struct spot *spot)
{
    if (spot->status == folded)
        return must_strdup(folded);
    if (!spot->line.file)
        return must_asprintf("(%s)", spot->status);
    if (!spot->site.file)
        return must_asprintf("%s:%" PRIu32, spot->line.file, spot->line.number);
    return must_asprintf("%s:%" PRIu32 ", inlined at %s:%" PRIu32, spot->line.file,
                         spot->line.number, spot->site.file, spot->site.number);
}
