#include "client/exporter/scrapers.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* How long an idle entry is kept. Profile servers pause for up to a second between requests. */
#define GRACE (2 * SECOND)
#define GRACE_IF_NAMED (300 * SECOND)
#define DELIVERY_WAIT SECOND
/* So that the interval of a scraper that always fails does not grow without end. */
#define BACKLOG_MAX (7200 * SECOND)

static void forget(struct scraper *scraper)
{
    cursor_close(&scraper->cursor);
    free(scraper->key);
    *scraper = (struct scraper){0};
}

static void expire(struct scrapers *scrapers, int64_t now)
{
    for (struct scraper *scraper = scrapers->all; scraper < scrapers->all + SCRAPERS_MAX;
         scraper++) {
        if (scraper->state == SCRAPER_IDLE && scraper->expiry <= now)
            forget(scraper);
    }
}

/* The entry in that state: with a key, its latest one; with none, the first to expire. */
static struct scraper *find(struct scrapers *scrapers, enum scraper_state state, const char *key)
{
    struct scraper *found = NULL;

    for (struct scraper *scraper = scrapers->all; scraper < scrapers->all + SCRAPERS_MAX;
         scraper++) {
        if (scraper->state == state && (!key || !strcmp(scraper->key, key)) &&
            (!found || (key ? scraper->expiry > found->expiry : scraper->expiry < found->expiry)))
            found = scraper;
    }
    return found;
}

struct scraper *scrapers_claim(struct scrapers *scrapers, const char *key, bool named, bool *in_use)
{
    struct timespec deadline = clock_timespec(clock_wall() + DELIVERY_WAIT);

    pthread_mutex_lock(&scrapers->lock);
    /* A client can have read its answer and asked again before the server has noticed. */
    while (find(scrapers, SCRAPER_DELIVERING, key) &&
           pthread_cond_timedwait(&scrapers->released, &scrapers->lock, &deadline) == 0)
        continue;
    expire(scrapers, clock_monotonic());

    *in_use =
        named && (find(scrapers, SCRAPER_READING, key) || find(scrapers, SCRAPER_DELIVERING, key));

    struct scraper *scraper = find(scrapers, SCRAPER_IDLE, key);
    if (!scraper && !*in_use &&
        ((scraper = find(scrapers, SCRAPER_FREE, NULL)) ||
         (scraper = find(scrapers, SCRAPER_IDLE, NULL)))) {
        forget(scraper);
        scraper->key = must_strdup(key);
        scraper->named = named;
    }
    if (scraper)
        scraper->state = SCRAPER_READING;
    pthread_mutex_unlock(&scrapers->lock);
    return scraper;
}

void scrapers_note_delivery(struct scrapers *scrapers, struct scraper *scraper)
{
    pthread_mutex_lock(&scrapers->lock);
    scraper->state = SCRAPER_DELIVERING;
    pthread_mutex_unlock(&scrapers->lock);
}

void scrapers_release(struct scrapers *scrapers, struct scraper *scraper, bool delivered)
{
    pthread_mutex_lock(&scrapers->lock);
    if (delivered)
        scraper->cursor.since = scraper->until;
    if (clock_wall() - scraper->cursor.since < BACKLOG_MAX)
        scraper->expiry = clock_monotonic() + (scraper->named ? GRACE_IF_NAMED : GRACE);
    else
        scraper->expiry = 0;
    scraper->state = SCRAPER_IDLE;
    pthread_cond_broadcast(&scrapers->released);
    pthread_mutex_unlock(&scrapers->lock);
}

void scrapers_expire(struct scrapers *scrapers, int64_t now)
{
    pthread_mutex_lock(&scrapers->lock);
    expire(scrapers, now);
    pthread_mutex_unlock(&scrapers->lock);
}
