#include "protocol/base/timestamp.h"

#include "protocol/base/clock.h"
#include "protocol/base/duration.h"
#include "protocol/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static const int64_t SECONDS_MAX = INT64_MAX / SECOND - 1;
static const long HOUR_SECONDS = 3600;

static bool parse_ago(struct span text, int64_t now, int64_t *timestamp)
{
    uint64_t milliseconds = 0;

    if (text.size > 3 && span_equals_nocase((struct span){text.data + text.size - 3, 3}, "ago"))
        text.size -= 3;
    else if (text.size > 0 && text.data[0] == '-')
        text = (struct span){text.data + 1, text.size - 1};
    text = span_tidy(text);
    /* A bare number is more likely 1430 or 20260301 than seconds. */
    if (!span_equals_nocase(text, "now") &&
        (!duration_parse(text, &milliseconds) || !isalpha((unsigned char)text.data[text.size - 1])))
        return false;
    *timestamp = now - (int64_t)milliseconds * MILLISECOND;
    return true;
}

/* Returns what follows the fraction of a second, if there is one. */
static const char *take_fraction(const char *text, int64_t *nanoseconds)
{
    int64_t weight = SECOND;

    *nanoseconds = 0;
    if (text[0] != '.' || !isdigit((unsigned char)text[1]))
        return text;
    for (text++; isdigit((unsigned char)*text); text++)
        *nanoseconds += (*text - '0') * (weight /= 10);
    return text;
}

static bool combine(int64_t seconds, int64_t fraction, int64_t *timestamp)
{
    if (seconds <= 0 || seconds > SECONDS_MAX)
        return false;
    *timestamp = seconds * SECOND + fraction;
    return true;
}

static bool parse_epoch(const char *text, int64_t *timestamp)
{
    size_t digits = strspn(text, "0123456789");
    uint64_t seconds;
    int64_t fraction;

    return !*take_fraction(text + digits, &fraction) &&
           span_number((struct span){text, digits}, 1, (uint64_t)SECONDS_MAX, &seconds) &&
           combine((int64_t)seconds, fraction, timestamp);
}

/* With no `zone` it is local time. An offset is allowed only where it cannot be a range or a time.
 * Returns -1 if it is invalid. */
static int64_t to_seconds(struct tm time, const char *zone, bool offset_allowed)
{
    struct tm offset = {0};
    struct tm normal = time;
    bool named = !zone[0] || !strcmp(zone, "Z") || !strcmp(zone, "UTC") || !strcmp(zone, "GMT");
    const char *rest = named ? "" : offset_allowed ? strptime(zone, "%z", &offset) : NULL;
    int64_t as_utc = timegm(&normal);

    if (!rest || rest[0] || normal.tm_mday != time.tm_mday ||
        offset.tm_gmtoff < -12 * HOUR_SECONDS || offset.tm_gmtoff > 14 * HOUR_SECONDS)
        return -1;
    time.tm_isdst = -1;
    return zone[0] ? as_utc - offset.tm_gmtoff : mktime(&time);
}

static bool parse_calendar(const char *text, int64_t now, int64_t *timestamp)
{
    static const char *const formats[] = {
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
        "%Y-%m-%d",          "%H:%M:%S",          "%H:%M",
    };

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        bool dated = formats[i][1] == 'Y';
        time_t day = now / SECOND + 86400;
        int64_t fraction;
        int64_t seconds;

        /* A time alone is the latest that has come. */
        do {
            struct tm time;

            gmtime_r(&day, &time);
            time.tm_hour = time.tm_min = time.tm_sec = 0;
            const char *rest = strptime(text, formats[i], &time);
            rest = rest ? take_fraction(rest, &fraction) : NULL;
            seconds =
                rest ? to_seconds(time, rest + strspn(rest, " "), dated && strchr(formats[i], 'H'))
                     : -1;
            day -= 86400;
        } while (!dated && seconds > now / SECOND);
        if (seconds > 0)
            return combine(seconds, fraction, timestamp);
    }
    return false;
}

/* Puts the date in the place of a leading TODAY or YESTERDAY. */
static void spell_out_day(char *text, size_t capacity, int64_t now)
{
    static const char *const days[] = {"TODAY", "YESTERDAY"};
    char rest[64];
    struct tm time;

    for (size_t ago = 0; ago < COUNT_OF(days); ago++) {
        if (strncmp(text, days[ago], strlen(days[ago])) != 0)
            continue;
        span_copy(span_of(text + strlen(days[ago])), rest, sizeof(rest));
        localtime_r(&(time_t){now / SECOND}, &time);
        time.tm_mday -= (int)ago;
        timegm(&time);

        size_t size = strftime(text, capacity, "%Y-%m-%d", &time);
        span_copy(span_of(rest), text + size, capacity - size);
    }
}

int timestamp_option(const char *flag, const char *value, int64_t now, int64_t *timestamp,
                     struct error *error)
{
    struct span tidy = span_tidy(span_of(value));
    char text[64];

    span_copy(tidy, text, sizeof(text));
    for (char *letter = text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    spell_out_day(text, sizeof(text), now);
    if (tidy.size < sizeof(text) &&
        (text[0] == '@'
             ? parse_epoch(text + 1, timestamp)
             : parse_ago(tidy, now, timestamp) || parse_calendar(text, now, timestamp)) &&
        *timestamp > 0)
        return 0;
    return error_set(error, -EINVAL,
                     "%s takes how long ago, such as 9h, or a time, such as 14:30 or "
                     "\"2026-03-01 14:30\", or @SECONDS since 1970; not \"%s\"",
                     flag, value);
}

const char *timestamp_format(char out[static TIMESTAMP_TEXT_SIZE], int64_t timestamp)
{
    struct tm time;

    strftime(out, TIMESTAMP_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ",
             gmtime_r(&(time_t){timestamp / SECOND}, &time));
    return out;
}
