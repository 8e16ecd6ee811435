#include "inject/watch/captures.h"

void captures_init(struct captures *captures)
{
    *captures = (struct captures){.next_id = 1};
    pthread_mutex_init(&captures->lock, NULL);
}

static void lock(struct captures *captures)
{
    pthread_mutex_lock(&captures->lock);
}

static void unlock(struct captures *captures)
{
    captures->doubtful = !captures->surveyed || captures->unseen > 0;
    pthread_mutex_unlock(&captures->lock);
}

void captures_watch(struct captures *captures, bool late)
{
    lock(captures);
    if (captures->open > 0)
        captures->doubt_until = clock_monotonic() + CAPTURES_DOUBT;
    captures->unseen += atomic_exchange(&captures->open, 0);
    captures->surveyed = !late;
    captures->synchronized = NULL;
    unlock(captures);
}

void captures_survey(struct captures *captures, uint64_t id, int64_t now)
{
    /* More than a job will end while we doubt. */
    const int64_t unknown = INT32_MAX;

    lock(captures);
    if (id != captures->next_id) {
        captures->unseen += id > captures->next_id ? (int64_t)(id - captures->next_id) : unknown;
        captures->doubt_until = now + CAPTURES_DOUBT;
    }
    if (id > 0)
        captures->next_id = id + 1;
    if (captures->unseen < 0)
        captures->unseen = 0;
    captures->surveyed = true;
    unlock(captures);
}

void captures_began(struct captures *captures)
{
    lock(captures);
    captures->open++;
    captures->next_id++;
    unlock(captures);
}

/* Before the survey, the count may run ahead of what the survey will add. */
static void explain_one_unseen(struct captures *captures)
{
    if (captures->unseen > 0 || !captures->surveyed)
        captures->unseen--;
}

void captures_ended(struct captures *captures)
{
    lock(captures);
    if (captures->open > 0)
        captures->open--;
    else
        explain_one_unseen(captures);
    unlock(captures);
}

void captures_sighted(struct captures *captures, int64_t now)
{
    lock(captures);
    captures->doubt_until = now + CAPTURES_DOUBT;
    if (captures->open == 0) {
        captures->open++;
        explain_one_unseen(captures);
    }
    unlock(captures);
}

void captures_synchronized(struct captures *captures, CUcontext context)
{
    lock(captures);
    captures->synchronized = context;
    unlock(captures);
}

void captures_forget(struct captures *captures)
{
    lock(captures);
    captures->open = 0;
    unlock(captures);
}

bool captures_are_possible(struct captures *captures, CUcontext sole_context, int64_t now)
{
    lock(captures);
    if (captures->surveyed &&
        (now >= captures->doubt_until || (sole_context && captures->synchronized == sole_context)))
        captures->unseen = 0;
    bool possible = !captures->surveyed || captures->unseen > 0 || captures->open > 0;
    unlock(captures);
    return possible;
}
