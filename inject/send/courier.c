#include "inject/send/courier.h"

#include "inject/log.h"

#include <stdlib.h>

enum {
    /* Waking the thread through a descriptor would mean one more that the job can close. */
    POLL_MS = 20
};

static void obey(struct courier *courier, struct frame *frame)
{
    struct reader *fields = &frame->fields;

    if (frame->kind == MESSAGE_COLLECT) {
        if (!settings_read(fields, &(struct settings){0})) {
            courier->stopped = true;
            collector_request(courier->collector, GOAL_STOP);
        }
    } else if (frame->kind == MESSAGE_FLUSH) {
        uint64_t id = reader_uint(fields, UINT64_MAX);
        if (!collector_flush(courier->collector, id)) {
            courier->flushed_id = id;
            courier->flushed_until = clock_monotonic();
        }
    } else if (frame->kind == MESSAGE_CUBIN_ANSWER) {
        uint64_t id = reader_uint(fields, UINT64_MAX);
        offers_answered(&courier->encoder.offers, id, reader_bool(fields));
    } else if (frame->kind == MESSAGE_LEASE_ANSWER) {
        uint64_t question = reader_uint(fields, INT64_MAX);
        leases_answered(&courier->collector->leases, question, reader_bool(fields));
    } else if (frame->kind == MESSAGE_REFUSAL) {
        struct span why = reader_text(fields, LIMIT_TEXT);
        log_line("the daemon has refused this process: %.*s", (int)why.size, why.data);
    }
}

static void empty_inbox(struct courier *courier)
{
    struct item *item = inbox_take(courier->inbox);

    while (item) {
        struct item *next = item->next;

        if (item->kind == ITEM_FLUSHED && item->flushed.id > courier->flushed_id) {
            courier->flushed_id = item->flushed.id;
            courier->flushed_until = item->flushed.until;
        } else if (item->kind != ITEM_FLUSHED && link_is_up(courier->link) &&
                   !courier->said_goodbye) {
            encoder_put(&courier->encoder, item);
        }
        free(item);
        item = next;
    }
}

static void confirm_flush(struct courier *courier)
{
    struct writer writer = link_begin(courier->link, MESSAGE_FLUSHED, 2);

    writer_uint(&writer, courier->flushed_id);
    writer_int(&writer, courier->flushed_until);
    writer_end(&writer);
    courier->flushed_id = 0;
}

static void say_goodbye(struct courier *courier)
{
    struct writer writer = link_begin(courier->link, MESSAGE_GOODBYE, 0);

    writer_end(&writer);
    courier->said_goodbye = true;
}

static void deliver(struct courier *courier)
{
    /* Read first: whatever the collector posted before it ended is then in the inbox. */
    bool ended = !collector_is_delivering(courier->collector);
    struct offers *offers = &courier->encoder.offers;

    empty_inbox(courier);
    offers_send(offers);
    if (offers->open)
        ended = false;
    if (!courier->said_goodbye && (!link_is_full(courier->link) || ended || courier->flushed_id))
        encoder_put_counters(&courier->encoder);
    if (courier->flushed_id && !offers->open)
        confirm_flush(courier);
    if (ended && courier->exiting && !courier->said_goodbye)
        say_goodbye(courier);
    /* It stays connected, so that a later capture can say that it does not cover this process. */
    if (ended && courier->stopped && courier->link->out.size == 0) {
        modules_clear(offers->modules);
        encoder_release(&courier->encoder);
        courier->busy = false;
    }
}

static void *run(void *argument)
{
    struct courier *courier = argument;
    struct link *link = courier->link;
    struct frame frame;
    bool expecting = courier->busy;

    while (link_is_up(link) && !(courier->said_goodbye && link->out.size == 0)) {
        link_exchange(link, expecting ? POLL_MS : -1);
        expecting = courier->busy || courier->collector->running;
        while (link_receive(link, &frame))
            obey(courier, &frame);
        deliver(courier);
    }
    link_close(link);
    encoder_release(&courier->encoder);
    collector_request(courier->collector, GOAL_STOP);
    while (collector_is_delivering(courier->collector))
        thread_sleep(POLL_MS * MILLISECOND);
    empty_inbox(courier);
    modules_clear(courier->encoder.offers.modules);
    courier->busy = false;
    return NULL;
}

bool courier_start(struct courier *courier, struct link *link, struct collector *collector,
                   bool collecting)
{
    courier->link = link;
    courier->inbox = collector->inbox;
    courier->collector = collector;
    courier->busy = collecting;
    encoder_init(&courier->encoder, link, collector->inbox, collector->callbacks.modules);
    if (thread_start("pcsamp-send", run, courier))
        return true;
    courier->busy = false;
    return false;
}

void courier_finish(struct courier *courier, int64_t limit)
{
    int64_t deadline = clock_monotonic() + limit;

    courier->exiting = true;
    while (courier->busy && clock_monotonic() < deadline)
        thread_sleep(MILLISECOND);
    if (courier->busy)
        log_line("the job exits before everything is delivered");
}
