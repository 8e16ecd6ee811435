#include "client/source/model/breakdown.h"

#include "client/source/model/spot.h"
#include "protocol/profile/stack.h"
#include "protocol/settings/tier.h"

/* One sample on its way down the tree. */
struct descent {
    struct tally_tree *tree;
    struct sources *sources;
    const uint64_t *values;
    struct spot spot;
};

static struct tally *add(const struct descent *descent, struct tally *parent, enum tally_kind kind,
                         const char *name, uint32_t number)
{
    return tally_add(descent->tree, parent, kind, name, number, descent->values);
}

static struct tally *add_with_stall(const struct descent *descent, struct tally *parent,
                                    enum tally_kind kind, const char *name, uint32_t number)
{
    struct tally *node = add(descent, parent, kind, name, number);

    add(descent, node, TALLY_STALL, descent->spot.stall, 0);
    return node;
}

static struct tally *add_line(const struct descent *descent, struct tally *file, uint32_t number)
{
    sources_want(descent->sources, file->key.name, number);
    return add_with_stall(descent, file, TALLY_LINE, NULL, number);
}

static void add_lines(const struct descent *descent, struct tally *module)
{
    struct spot_line line = descent->spot.line;
    struct spot_line site = descent->spot.site;
    struct tally *file = add(descent, module, TALLY_FILE, line.file, 0);

    add(descent, add_line(descent, file, line.number), TALLY_OWN, NULL, 0);
    if (site.file) {
        if (site.file != line.file)
            file = add(descent, module, TALLY_FILE, site.file, 0);
        add(descent, add_line(descent, file, site.number), TALLY_INLINED, line.file, line.number);
    }
    add(descent, file, TALLY_OWN, NULL, 0);
}

static void add_pc(const struct descent *descent, struct tally *kernel)
{
    const struct spot *spot = &descent->spot;
    struct tally *sampled = add_with_stall(descent, kernel, TALLY_SAMPLED, NULL, 0);
    struct tally *module = add_with_stall(descent, sampled, TALLY_MODULE, spot->module, 0);

    if (spot->line.file) {
        add_lines(descent, module);
        return;
    }

    struct tally *status = add_with_stall(descent, module, TALLY_STATUS, spot->status, 0);
    if (spot->offset)
        add_with_stall(descent, status, TALLY_OFFSET, spot->offset, 0);
}

void breakdown_build(struct tally_tree *tree, const struct profile *profile,
                     struct sources *sources)
{
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        struct descent descent = {tree, sources, sample->values, spot_of(profile, sample)};
        struct stack stack = stack_split(profile, sample);
        struct tally *clock = add(&descent, &tree->root, TALLY_CLOCK, descent.spot.clock, 0);
        struct tally *kernel =
            add(&descent, clock, TALLY_KERNEL, profile->strings[stack.operation->name], stack.kind);

        if (span_equals(span_of(profile_label(profile, sample, LABEL_SERIALIZED)), "true"))
            add(&descent, kernel, TALLY_INFLATED, NULL, 0);
        if (descent.spot.status)
            add_pc(&descent, kernel);
        else if (span_equals(span_of(profile_label(profile, sample, LABEL_TIER)),
                             tier_name(TIER_OFF)))
            add(&descent, kernel, TALLY_TIER_OFF, NULL, 0);
    }
}
