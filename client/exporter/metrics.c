#include "client/exporter/metrics.h"

#include "client/exporter/exposition.h"
#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <utlist.h>

#define INTERVAL_MAX (60 * SECOND)
#define RETRY_AFTER (5 * SECOND)

static struct meter *meter_for(struct metrics *metrics, const json_t *capture)
{
    struct meter *meter;

    LL_FOREACH (metrics->meters, meter) {
        if (!strcmp(meter->cursor.capture, json_text(capture, "name")))
            return meter;
    }
    meter = must_calloc(1, sizeof(*meter));
    meter->cursor.socket = metrics->socket;
    span_copy(span_of(json_text(capture, "name")), meter->cursor.capture,
              sizeof(meter->cursor.capture));
    if (json_amount(capture, "start_ns") > metrics->began)
        meter->cursor.since = json_amount(capture, "start_ns");
    LL_APPEND(metrics->meters, meter);
    return meter;
}

static void drop_unlisted(struct metrics *metrics)
{
    for (struct meter **link = &metrics->meters; *link;) {
        struct meter *meter = *link;

        if (meter->listed) {
            meter->listed = false;
            link = &meter->next;
            continue;
        }
        *link = meter->next;
        cursor_close(&meter->cursor);
        free(meter);
    }
}

/* Returns the daemon's status, or NULL. */
static json_t *update(struct metrics *metrics)
{
    struct error error;
    json_t *status = cursor_ask_status(metrics->socket, &error);
    bool up = status != NULL;
    json_t *capture;
    size_t index;

    json_array_foreach (json_object_get(status, "captures"), index, capture) {
        if (!cursor_can_follow(capture))
            continue;

        struct meter *meter = meter_for(metrics, capture);
        struct error cause;
        int result = meter_update(meter, clock_monotonic(), &cause);

        meter->listed = true;
        if (result == -ESTALE) {
            complain(0, "metrics of %s: %s", meter->cursor.capture, cause.text);
        } else if (result < 0) {
            error = cause;
            up = false;
        }
    }
    if (status)
        drop_unlisted(metrics);
    if (!up && (metrics->up || !metrics->due))
        complain(0, "%s", error.text);
    if (up && !metrics->up && !json_is_true(json_object_get(status, "reaches_all")))
        complain(
            0, "only this user's processes are exported; for all, run in the daemon's admin group");
    metrics->up = up;
    metrics->due = clock_monotonic() + (up ? INTERVAL_MAX : RETRY_AFTER);
    return status;
}

void metrics_scrape(struct metrics *metrics, struct buffer *page)
{
    pthread_mutex_lock(&metrics->lock);

    json_t *status = update(metrics);
    exposition_write(page, metrics->up, status, metrics->meters, clock_monotonic());
    json_decref(status);
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_tick(struct metrics *metrics)
{
    if (pthread_mutex_trylock(&metrics->lock) != 0)
        return;
    if (clock_monotonic() >= metrics->due)
        json_decref(update(metrics));
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_release(struct metrics *metrics)
{
    drop_unlisted(metrics);
}
