/*
 * Remembers where each scraper's last profile ended, so that its next one begins there and the time
 * between two requests is not lost.
 *
 * HTTP has no sessions, so a scraper is known by a key: the capture, its address, and either its
 * scraper=NAME or its interval and User-Agent. A request claims the key's entry (READING), waits
 * the interval out, dumps it through the entry's cursor, and sends it (DELIVERING). Only a complete
 * delivery moves the cursor, so after a failure the next request gets that time too. The entry is
 * then IDLE until it is claimed again, expires, or is needed for a new key. Any thread may call.
 */
#ifndef PCSAMP_CLIENT_EXPORTER_SCRAPERS_H
#define PCSAMP_CLIENT_EXPORTER_SCRAPERS_H

#include "client/exporter/cursor.h"

#include <pthread.h>

enum {
    SCRAPERS_MAX = 32
};

enum scraper_state {
    SCRAPER_FREE,
    SCRAPER_READING,
    SCRAPER_DELIVERING,
    SCRAPER_IDLE,
};

/* Between claim and release, the cursor and `until` belong to the caller, and need no lock. */
struct scraper {
    struct cursor cursor; /* `since` is 0 in a new one */
    int64_t until;        /* where the interval that is being delivered ends */
    enum scraper_state state;
    char *key;
    bool named;
    int64_t expiry;
};

struct scrapers {
    pthread_mutex_t lock;    /* guards `all`, but for what a claim hands over; nests in no other */
    pthread_cond_t released; /* an entry has become IDLE */
    struct scraper all[SCRAPERS_MAX];
};

#define SCRAPERS_INITIALIZER                                                    \
    {                                                                           \
        .lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER \
    }

/* NULL if all entries are busy, or the name is `in_use`. A named scraper is kept for longer. */
struct scraper *scrapers_claim(struct scrapers *scrapers, const char *key, bool named,
                               bool *in_use);
void scrapers_note_delivery(struct scrapers *scrapers, struct scraper *scraper);
/* If the profile was not delivered, the scraper's next interval begins where this one did. */
void scrapers_release(struct scrapers *scrapers, struct scraper *scraper, bool delivered);
/* Forgets those that have not come back by this monotonic time. */
void scrapers_expire(struct scrapers *scrapers, int64_t now);

#endif
