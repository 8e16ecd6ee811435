#include "inject/inbox.h"

#include "inject/log.h"
#include "inject/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INBOX_BYTES_MOST = 32 << 20,
    TROUBLE_SIZE = 1024,
};

struct item *item_create(enum item_kind kind, size_t count, size_t element_size)
{
    struct item *item = malloc(sizeof(*item) + count * element_size);

    if (item)
        *item = (struct item){.kind = kind, .size = count * element_size, .count = count};
    return item;
}

void inbox_init(struct inbox *inbox)
{
    pthread_mutex_init(&inbox->lock, NULL);
}

static bool is_data(const struct item *item)
{
    return item->kind == ITEM_EXECUTIONS || item->kind == ITEM_TRANSFERS ||
           item->kind == ITEM_SAMPLES;
}

void inbox_post(struct inbox *inbox, struct item *item)
{

    pthread_mutex_lock(&inbox->lock);
    bool dropped = is_data(item) && (inbox->bytes > INBOX_BYTES_MOST || inbox->refusing);
    if (!dropped) {
        *(inbox->last ? &inbox->last->next : &inbox->first) = item;
        inbox->last = item;
        inbox->bytes += item->size;
        inbox->data_items += is_data(item);
    }
    pthread_mutex_unlock(&inbox->lock);

    if (dropped) {
        inbox_count_dropped(inbox, item);
        free(item);
    }
}

struct item *inbox_take(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    struct item *first = inbox->first;
    inbox->first = inbox->last = NULL;
    inbox->bytes = 0;
    pthread_mutex_unlock(&inbox->lock);
    return first;
}

struct item *inbox_dispose(struct inbox *inbox, struct item *item)
{
    struct item *next = item->next;

    inbox->data_items -= is_data(item);
    free(item);
    return next;
}

bool inbox_holds_data(const struct inbox *inbox)
{
    return inbox->data_items > 0;
}

void inbox_refuse_data(struct inbox *inbox, int64_t deadline)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->refusing = true;
    pthread_mutex_unlock(&inbox->lock);
    while (inbox_holds_data(inbox) && clock_monotonic() < deadline)
        thread_sleep(MILLISECOND);
}

void inbox_count(struct inbox *inbox, enum counter counter, uint64_t amount)
{
    inbox->counters[counter] += amount;
}

void inbox_count_dropped(struct inbox *inbox, const struct item *item)
{
    if (item->kind == ITEM_EXECUTIONS)
        inbox_count(inbox, COUNTER_QUEUE_EXECUTIONS, item->count);
    else if (item->kind == ITEM_TRANSFERS)
        inbox_count(inbox, COUNTER_TRANSFERS_DROPPED, item->count);
    else
        inbox_count(inbox, COUNTER_QUEUE_SAMPLES, item->samples.stalled);
}

void inbox_trouble(struct inbox *inbox, enum counter trouble, const char *format, ...)
{
    va_list arguments;

    if (inbox->counters[trouble] || atomic_exchange(&inbox->counters[trouble], 1))
        return;
    struct item *item = item_create(ITEM_TROUBLE, TROUBLE_SIZE, 1);
    if (!item) {
        inbox->counters[trouble] = 0;
        return;
    }
    item->trouble = trouble;
    va_start(arguments, format);
    vsnprintf((char *)item->data, TROUBLE_SIZE, format, arguments);
    va_end(arguments);
    log_line("%s: %s", counter_info[trouble].name, (char *)item->data);
    inbox_post(inbox, item);
}

void inbox_forget_troubles(struct inbox *inbox)
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (counter_info[counter].source == SOURCE_TROUBLE)
            inbox->counters[counter] = 0;
    }
}
