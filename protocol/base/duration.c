#include "protocol/base/duration.h"

#include "protocol/base/memory.h"

#include <ctype.h>

#include <errno.h>
#include <stdlib.h>

static const struct {
    uint64_t milliseconds;
    const char *names;
} units[] = {
    {1, "ms, msec, millisecond, milliseconds"},
    {1000, "s, sec, secs, second, seconds"},
    {60000, "m, min, mins, minute, minutes"},
    {3600000, "h, hr, hrs, hour, hours"},
    {86400000, "d, day, days"},
    {604800000, "w, week, weeks"},
};

static uint64_t unit_named(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (span_choice(name, units[i].names) >= 0)
            return units[i].milliseconds;
    }
    return 0;
}

static struct span take_while(struct span *text, int (*belongs)(int))
{
    struct span run = {text->data, 0};

    while (run.size < text->size && belongs((unsigned char)run.data[run.size]))
        run.size++;
    *text = (struct span){text->data + run.size, text->size - run.size};
    return run;
}

static int is_digit_or_point(int character)
{
    return isdigit(character) || character == '.';
}

/* Returns a negative number if the text does not begin with one. */
static double take_number(struct span *text)
{
    struct span digits = take_while(text, is_digit_or_point);
    char copy[64];
    char *end;

    span_copy(digits, copy, sizeof(copy));
    double number = strtod(copy, &end);
    return digits.size > 0 && (size_t)(end - copy) == digits.size ? number : -1;
}

bool duration_parse(struct span text, uint64_t *milliseconds)
{
    double total = 0;
    size_t terms = 0;

    for (text = span_tidy(text); text.size > 0; terms++) {
        double number = take_number(&text);

        take_while(&text, isspace);
        uint64_t unit =
            terms == 0 && text.size == 0 ? 1000 : unit_named(take_while(&text, isalpha));
        take_while(&text, isspace);
        if (number < 0 || unit == 0)
            return false;
        total += number * (double)unit;
    }
    if (terms == 0 || !(total <= (double)DURATION_MS_MAX))
        return false;
    *milliseconds = (uint64_t)(total * 1000 + 500) / 1000;
    return true;
}

int duration_option(const char *flag, const char *value, bool zero_allowed, uint64_t *milliseconds,
                    struct error *error)
{
    if (duration_parse(span_of(value), milliseconds) && (zero_allowed || *milliseconds > 0))
        return 0;
    return error_set(error, -EINVAL,
                     "%s takes a time from %s to 366d, such as 500ms, 30s or 1h30m, not \"%s\"",
                     flag, zero_allowed ? "0" : "1ms", value);
}
