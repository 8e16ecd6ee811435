/*
 * Who has scraped up to where. A scraper that comes back soon gets what ran between its requests
 * too. Any thread may call.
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

/* From claiming it to releasing it, the cursor and `until` are the caller's. */
struct scraper {
    struct cursor cursor; /* `since` is 0 in a new one */
    int64_t until;        /* where the interval that is being delivered ends */
    enum scraper_state state;
    char *key;
    bool named;
    int64_t expiry;
};

struct scrapers {
    pthread_mutex_t lock;
    pthread_cond_t released;
    struct scraper all[SCRAPERS_MAX];
};

#define SCRAPERS_INITIALIZER                                                    \
    {                                                                           \
        .lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER \
    }

/* A named one is remembered for longer. NULL if all places are busy, or the name is `in_use`. */
struct scraper *scrapers_claim(struct scrapers *scrapers, const char *key, bool named,
                               bool *in_use);
void scrapers_note_delivery(struct scrapers *scrapers, struct scraper *scraper);
/* Unless it was delivered, the scraper's next interval begins where this one did. */
void scrapers_release(struct scrapers *scrapers, struct scraper *scraper, bool delivered);
/* Forgets those that have not come back by this monotonic time. */
void scrapers_expire(struct scrapers *scrapers, int64_t now);

#endif
