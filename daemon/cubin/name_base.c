/*
 * Units' strings follow each other in the units' order, but no row need use a unit's last ones. So
 * each unit is placed once as early and once as late as its offsets allow, and its base is known
 * if both agree.
 */
#include "daemon/cubin/name_base.h"

#include <string.h>

static bool bases_are_lost(const struct line_program *program)
{
    size_t count = 0;

    for (size_t i = 0; i < program->unit_count; i++) {
        if (program->units[i].name_base != 0)
            return false;
        count += program->units[i].has_name_base;
    }
    return count > 1;
}

static bool starts_string(const struct cubin *cubin, uint64_t offset)
{
    return offset == 0 || cubin->debug_str[offset - 1] == '\0';
}

/* Whether, from `base`, every name of the unit is a whole string that starts before `limit`. */
static bool fits(const struct line_unit *unit, const struct cubin *cubin, uint64_t base,
                 uint64_t limit)
{
    const uint32_t *names = (const uint32_t *)unit->names.data;

    if (base + unit->last_name >= limit || !starts_string(cubin, base))
        return false;
    for (size_t i = 0; i < unit->names.size / sizeof(*names); i++) {
        if (!starts_string(cubin, base + names[i]))
            return false;
    }
    return true;
}

static void place_early(struct line_program *program, const struct cubin *cubin)
{
    uint64_t size = cubin->debug_str_size;
    uint64_t base = 0;

    for (size_t i = 0; i < program->unit_count; i++) {
        struct line_unit *unit = &program->units[i];

        if (!unit->has_name_base)
            continue;
        while (base < size && !fits(unit, cubin, base, size))
            base++;
        unit->name_base = base < size ? base : NAME_BASE_UNKNOWN;
        if (base < size)
            base += unit->last_name + strlen(cubin->debug_str + base + unit->last_name) + 1;
    }
}

static void confirm_late(struct line_program *program, const struct cubin *cubin)
{
    uint64_t base = cubin->debug_str_size;

    for (size_t i = program->unit_count; i-- > 0;) {
        struct line_unit *unit = &program->units[i];
        uint64_t limit = base;

        /* The strings at 0 are the first unit's, whatever else would fit. */
        if (!unit->has_name_base || unit->name_base == 0)
            continue;
        while (base > 0 && !fits(unit, cubin, base, limit))
            base--;
        if (base != unit->name_base)
            unit->name_base = NAME_BASE_UNKNOWN;
    }
}

void name_bases_recover(struct line_program *program, const struct cubin *cubin)
{
    if (!bases_are_lost(program))
        return;
    place_early(program, cubin);
    confirm_late(program, cubin);
}
