#include "inject/send/courier.h"

#include "inject/log.h"
#include "inject/pace.h"
#include "inject/send/handshake.h"

#include <string.h>

/* It polls: waking it through a descriptor would mean one more that the job can close. */
static const int64_t BRISK_POLL = PACE(2 * MILLISECOND);
static const int64_t BUSY_POLL = PACE(20 * MILLISECOND);
static const int64_t DORMANT_POLL = SECOND;
static const int64_t BRISK_SPAN = 500 * MILLISECOND;
static const int64_t ANSWER_LIMIT = 2 * SECOND;
/* Long enough for a restart of the daemon, which then costs the job no detach and attach. */
static const int64_t ABSENCE_MOST = 5 * SECOND;
/* A new daemon must learn of our leases before it grants them to others. */
static const int64_t BUSY_RETRY = 50 * MILLISECOND;
static const int64_t REFUSED_RETRY = 60 * SECOND;

static uint64_t give_order(struct courier *courier, struct order order)
{
    if (order.collect && !courier->collecting)
        frames_expect(&courier->encoder.frames);
    courier->give_up_at = 0;
    courier->collecting = order.collect;
    if (order.collect)
        courier->owing = true;
    return collector_order(courier->collector, order);
}

static void on_collect(struct courier *courier, struct reader *fields)
{
    struct order order = {0};

    order.collect = settings_read(fields, &order.settings, &order.serial);
    if (!order.collect && !courier->answered)
        log_line("dormant: no capture selects this process");
    uint64_t number = give_order(courier, order);
    if (courier->first_order == 0)
        courier->first_order = number;
    courier->answered = true;
}

static void on_flush(struct courier *courier, struct reader *fields)
{
    uint64_t id = reader_uint(fields, UINT64_MAX);

    if (!collector_flush(courier->collector, id)) {
        courier->flushed_id = id;
        courier->flushed_until = clock_monotonic();
    }
}

static void on_lease_answer(struct courier *courier, struct reader *fields)
{
    uint64_t question = reader_uint(fields, INT64_MAX);
    bool granted = reader_bool(fields);
    bool contended = reader_has_more(fields) && reader_bool(fields);

    leases_answered(&courier->collector->hooks.leases, question,
                    !granted    ? LEASE_DENIED
                    : contended ? LEASE_CONTENDED
                                : LEASE_GRANTED);
    bell_ring(&courier->collector->hooks.bell);
}

static void obey(struct courier *courier, struct frame *frame)
{
    struct reader *fields = &frame->fields;

    courier->brisk_until = clock_monotonic() + BRISK_SPAN;
    if (frame->kind == MESSAGE_COLLECT) {
        on_collect(courier, fields);
    } else if (frame->kind == MESSAGE_FLUSH) {
        on_flush(courier, fields);
    } else if (frame->kind == MESSAGE_CUBIN_ANSWER) {
        uint64_t id = reader_uint(fields, UINT64_MAX);

        offers_answered(&courier->encoder.offers, id, reader_bool(fields));
    } else if (frame->kind == MESSAGE_LEASE_ANSWER) {
        on_lease_answer(courier, fields);
    } else if (frame->kind == MESSAGE_REFUSAL) {
        struct span why = reader_text(fields, LIMIT_TEXT);

        log_line("the daemon has refused this process: %.*s", (int)why.size, why.data);
        courier->next_attempt = clock_monotonic() + REFUSED_RETRY;
    }
}

static void try_to_connect(struct courier *courier)
{
    const struct environment *environment = courier->collector->machine.attachment.environment;
    int result =
        handshake_begin(&courier->link, environment, hooks_are_gated(&courier->collector->hooks));

    courier->next_attempt =
        clock_monotonic() + (courier->collector->busy ? BUSY_RETRY : DORMANT_POLL / 2);
    courier->connected = result == 0;
    if (result < 0 && !courier->absence_logged)
        log_line("no daemon at %s: %s; the job runs without collection until there is one",
                 environment->socket, strerrordesc_np(-result));
    courier->absence_logged = result < 0;
    if (result < 0)
        courier->answered = true;
}

static void on_disconnected(struct courier *courier)
{
    log_line("the connection to the daemon is gone");
    link_close(&courier->link);
    encoder_disconnected(&courier->encoder);
    leases_disconnected(&courier->collector->hooks.leases);
    if (courier->collecting && courier->give_up_at == 0) {
        inbox_count(&courier->collector->hooks.inbox, COUNTER_RECONNECTS, 1);
        courier->give_up_at = clock_monotonic() + ABSENCE_MOST;
    }
    courier->connected = courier->in_step = false;
    courier->first_order = courier->flushed_id = 0;
    courier->answered = true;
}

static void take_item(struct courier *courier, const struct item *item)
{
    if (item->kind == ITEM_STATE && courier->first_order &&
        item->state.order >= courier->first_order)
        courier->in_step = true;
    if (item->kind != ITEM_FLUSHED) {
        encoder_put(&courier->encoder, item, courier->in_step && !courier->said_goodbye);
    } else if (courier->in_step && item->flushed.id > courier->flushed_id) {
        courier->flushed_id = item->flushed.id;
        courier->flushed_until = item->flushed.until;
    }
}

static void confirm_flush(struct courier *courier)
{
    struct writer writer = link_begin(&courier->link, MESSAGE_FLUSHED, 2);

    writer_uint(&writer, courier->flushed_id);
    writer_int(&writer, courier->flushed_until);
    writer_end(&writer);
    courier->flushed_id = 0;
}

static void say_goodbye(struct courier *courier)
{
    struct writer writer = link_begin(&courier->link, MESSAGE_GOODBYE, 0);

    writer_end(&writer);
    courier->said_goodbye = true;
}

static void deliver(struct courier *courier, bool last)
{
    struct inbox *inbox = &courier->collector->hooks.inbox;
    struct offers *offers = &courier->encoder.offers;

    for (struct item *item = inbox_take(inbox); item; item = item_dispose(item))
        take_item(courier, item);
    if (!courier->connected || courier->said_goodbye)
        return;
    leases_tell(&courier->collector->hooks.leases, &courier->link);
    offers_send(offers);
    if (courier->collecting)
        frames_send(&courier->encoder.frames);
    else
        frames_rest(&courier->encoder.frames);
    if (courier->in_step && (!link_is_full(&courier->link) || last || courier->flushed_id))
        encoder_put_counters(&courier->encoder);
    if (courier->flushed_id && !offers->open)
        confirm_flush(courier);
    if (last && !offers->open)
        say_goodbye(courier);
}

static int64_t poll_span(const struct courier *courier, bool busy)
{
    if (!busy && !courier->collector->busy && !courier->owing)
        return DORMANT_POLL;
    return clock_monotonic() < courier->brisk_until ? BRISK_POLL : BUSY_POLL;
}

static void *run(void *argument)
{
    struct courier *courier = argument;
    struct link *link = &courier->link;
    bool busy = false;
    bool last = false;
    struct frame frame;

    while (!last || (courier->connected && (!courier->said_goodbye || link->out.size > 0))) {
        if (!courier->connected && clock_monotonic() >= courier->next_attempt)
            try_to_connect(courier);
        link_exchange(link, poll_span(courier, busy));
        while (link_receive(link, &frame))
            obey(courier, &frame);
        if (courier->connected && !link_is_up(link))
            on_disconnected(courier);
        if (courier->give_up_at && clock_monotonic() >= courier->give_up_at)
            give_order(courier, (struct order){0});

        if (courier->collector->exiting)
            bell_ring(&courier->collector->hooks.bell);

        /* Read first: whatever the collector posted before it came to rest is then in the inbox. */
        busy = courier->collector->busy;
        last = courier->collector->finished;
        deliver(courier, last);
        if (!courier->collecting && !busy && !courier->flushed_id &&
            !courier->encoder.offers.open && link->out.size == 0 && courier->owing) {
            courier->owing = false;
            modules_clear(&courier->collector->hooks.modules);
        }
    }
    link_close(link);
    courier->owing = false;
    thread_park();
}

bool courier_start(struct courier *courier, struct collector *collector)
{
    courier->collector = collector;
    encoder_init(&courier->encoder, &courier->link, &collector->hooks.inbox,
                 &collector->hooks.modules, &collector->hooks.stacks);
    return thread_start("pcsamp-send", run, courier);
}

void courier_await_answer(struct courier *courier)
{
    if (!await_flag(&courier->answered, clock_monotonic() + ANSWER_LIMIT))
        log_line("the daemon has not answered; the job runs without collection until it does");
}

void courier_await_delivery(struct courier *courier, int64_t deadline)
{
    while (courier->owing && clock_monotonic() < deadline)
        thread_sleep(200 * MICROSECOND);
    if (courier->owing)
        log_line("the job exits before everything is delivered");
}
