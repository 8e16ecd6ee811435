#include "inject/leases.h"

#include "inject/thread.h"

#include <string.h>

static const int64_t ANSWER_LIMIT = 2 * SECOND;

void leases_init(struct leases *leases, struct inbox *inbox)
{
    leases->inbox = inbox;
    pthread_mutex_init(&leases->asking, NULL);
}

static bool ask(struct leases *leases, const uint8_t uuid[static GPU_UUID_SIZE], int64_t deadline)
{
    struct item *item = item_create(ITEM_LEASE_WANTED, GPU_UUID_SIZE, 1);

    if (!item)
        return false;
    item->question = ++leases->question;
    memcpy(item->data, uuid, GPU_UUID_SIZE);
    inbox_post(leases->inbox, item);
    while (leases->answer / 2 != leases->question && clock_monotonic() < deadline)
        thread_sleep(MILLISECOND);
    return leases->answer == 2 * leases->question + 1;
}

bool leases_acquire(struct leases *leases, const uint8_t uuid[static GPU_UUID_SIZE])
{
    int64_t deadline = clock_monotonic() + ANSWER_LIMIT;

    if (!lock_until(&leases->asking, deadline))
        return false;
    bool granted = ask(leases, uuid, deadline);
    leases->uses += granted;
    pthread_mutex_unlock(&leases->asking);
    return granted;
}

void leases_release(struct leases *leases)
{
    if (!lock_until(&leases->asking, clock_monotonic() + 2 * ANSWER_LIMIT))
        return;

    struct item *item = --leases->uses == 0 ? item_create(ITEM_LEASES_RETURNED, 0, 0) : NULL;
    if (item)
        inbox_post(leases->inbox, item);
    pthread_mutex_unlock(&leases->asking);
}

void leases_answered(struct leases *leases, uint64_t question, bool granted)
{
    leases->answer = 2 * question + granted;
}
