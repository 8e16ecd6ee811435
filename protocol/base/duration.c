#include "protocol/base/duration.h"

#include "protocol/base/memory.h"

#include <ctype.h>

#include <errno.h>

static const struct {
    uint64_t milliseconds;
    const char *names[5];
} units[] = {
    {1, {"ms", "msec", "millisecond", "milliseconds"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {60000, {"m", "min", "mins", "minute", "minutes"}},
    {3600000, {"h", "hr", "hrs", "hour", "hours"}},
    {86400000, {"d", "day", "days"}},
    {604800000, {"w", "week", "weeks"}},
};

static uint64_t unit_named(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++) {
            if (span_equals_nocase(name, units[i].names[j]))
                return units[i].milliseconds;
        }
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

static int is_point(int character)
{
    return character == '.';
}

static double value_of(struct span digits)
{
    double value = 0;

    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (digits.data[i] - '0');
    return value;
}

/* Returns a negative number if the text does not begin with one. */
static double take_number(struct span *text)
{
    struct span whole = take_while(text, isdigit);
    size_t points = take_while(text, is_point).size;
    struct span digits = take_while(text, isdigit);
    double fraction = value_of(digits);

    for (size_t i = 0; i < digits.size; i++)
        fraction /= 10;
    return points > 1 || whole.size + digits.size == 0 ? -1 : value_of(whole) + fraction;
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
