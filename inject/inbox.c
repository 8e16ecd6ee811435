#include "inject/inbox.h"

#include "inject/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* A slot of a hash table, by the address of the lent name. */
struct copy {
    const char *lent;
    size_t offset;
};

static const char **name_in(struct item *item, size_t row)
{
    return item->kind == ITEM_SAMPLES ? &((struct sample *)item->data)[row].function
                                      : &((struct execution *)item->data)[row].name;
}

static struct copy *find_copy(struct copy *copies, size_t slots, const char *lent)
{
    size_t at = ((uintptr_t)lent * UINT64_C(0x9e3779b97f4a7c15) >> 32) % slots;

    while (copies[at].lent && copies[at].lent != lent)
        at = (at + 1) % slots;
    return &copies[at];
}

/* Rows that shared a name still do. Returns false if memory is short. */
static bool copy_names(struct item *item)
{
    size_t slots = 2 * item->count + 1;
    struct copy *copies = calloc(slots, sizeof(*copies));

    if (!copies)
        return false;
    for (size_t row = 0; row < item->count; row++) {
        const char *lent = *name_in(item, row);
        struct copy *copy = find_copy(copies, slots, lent);

        if (!copy->lent) {
            *copy = (struct copy){lent, item->names.size};
            buffer_append(&item->names, lent, strlen(lent) + 1);
        }
    }
    for (size_t row = 0; row < item->count && !item->names.failed; row++)
        *name_in(item, row) =
            (const char *)item->names.data + find_copy(copies, slots, *name_in(item, row))->offset;
    free(copies);
    return !item->names.failed;
}

void inbox_post(struct inbox *inbox, struct item *item)
{
    bool dropped =
        (item->kind == ITEM_EXECUTIONS || item->kind == ITEM_SAMPLES) && !copy_names(item);

    pthread_mutex_lock(&inbox->lock);
    dropped |= is_data(item) && inbox->bytes > INBOX_BYTES_MOST;
    if (!dropped) {
        *(inbox->last ? &inbox->last->next : &inbox->first) = item;
        inbox->last = item;
        inbox->bytes += item->size + item->names.capacity;
    }
    pthread_mutex_unlock(&inbox->lock);

    if (dropped) {
        inbox_count_dropped(inbox, item);
        item_dispose(item);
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

struct item *item_dispose(struct item *item)
{
    struct item *next = item->next;

    buffer_release(&item->names);
    free(item);
    return next;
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
