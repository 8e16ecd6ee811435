#include "client/views/top/busy.h"

#include "client/views/table.h"

#include <inttypes.h>

static bool take_number(const char **text, const char *before, uint64_t *number)
{
    if (!text_begins(*text, before))
        return false;

    struct span digits = {*text + strlen(before), 0};
    digits.size = strspn(digits.data, "0123456789");
    *text = digits.data + digits.size;
    return span_number(digits, 0, UINT64_MAX, number);
}

bool busy_parse(const char *comment, struct busy *busy)
{
    if (!take_number(&comment, "busy: ", &busy->busy) ||
        !take_number(&comment, " ns of ", &busy->attached) || !text_begins(comment, " ns, GPU "))
        return false;
    busy->who = comment + strlen(" ns, ");
    return busy->attached > 0;
}

static bool is_perturbed(const struct preamble *preamble)
{
    for (size_t i = 0; i < preamble->count; i++) {
        if (preamble->remarks[i].kind == REMARK_WARNING)
            return true;
    }
    return false;
}

void busy_print(FILE *out, const struct subject *subject, uint64_t limit)
{
    const struct profile *profile = subject->profile;
    uint64_t count = 0;
    struct busy busy;
    char part[24];
    char whole[24];

    fprintf(out, "\nWall time: %s\n",
            profile->duration > 0 ? text_duration(whole, (uint64_t)profile->duration)
                                  : "not recorded");
    for (size_t i = 0; i < profile->comment_count; i++) {
        if (!busy_parse(profile->strings[profile->comments[i]], &busy) || count++ >= limit)
            continue;
        fprintf(out, "Busy: %5.1f%%, %s of %s attached, on %s\n",
                table_percent(busy.busy, busy.attached), text_duration(part, busy.busy),
                text_duration(whole, busy.attached), busy.who);
    }
    if (count > limit && limit > 0)
        fprintf(out, "Busy: %" PRIu64 " more (--limit 0 shows all)\n", count - limit);
    if (count == 0)
        fprintf(out, "Busy: not recorded\n");
    if (count > 0 && is_perturbed(&subject->preamble))
        fprintf(out, "Busy time includes bursts, in which durations are inflated.\n");
    if (count > 0 && subject->filtered_out > 0)
        fprintf(out, "Busy time includes what the filter drops.\n");
}
