#include "inject/send/sender.h"

#include "inject/send/handshake.h"
#include "inject/util/log.h"
#include "inject/util/pace.h"
#include "protocol/wire/hello.h"

#include <string.h>

/* The sender polls: waking it through a descriptor would mean one more that the job can close. */
static const int64_t FAST_POLL = PACE(2 * MILLISECOND);
static const int64_t BUSY_POLL = PACE(20 * MILLISECOND);
static const int64_t DORMANT_POLL = SECOND;
static const int64_t FAST_POLL_SPAN = 500 * MILLISECOND;
static const int64_t ANSWER_LIMIT = 2 * SECOND;
/* Long enough for a restart of the daemon, which then costs the job no detach and attach. */
static const int64_t ABSENCE_MAX = 5 * SECOND;
/* A new daemon must learn of our leases before it grants them to others. */
static const int64_t BUSY_RETRY = 50 * MILLISECOND;
static const int64_t REFUSED_RETRY = 60 * SECOND;

static uint64_t give_command(struct sender *sender, struct command command)
{
    if (command.collect && !sender->collecting)
        frames_expect(&sender->encoder.frames);
    sender->give_up_at = 0;
    sender->collecting = command.collect;
    if (command.collect)
        sender->undelivered = true;
    return collector_command(sender->collector, command);
}

static void on_collect(struct sender *sender, struct reader *fields)
{
    struct command command = {0};

    command.collect = settings_read(fields, &command.settings, &command.serial);
    if (!command.collect && !sender->answered)
        log_line("dormant: no capture selects this process");
    uint64_t number = give_command(sender, command);
    if (sender->first_command == 0)
        sender->first_command = number;
    sender->answered = true;
}

static void on_flush(struct sender *sender, struct reader *fields)
{
    uint64_t id = reader_uint(fields, UINT64_MAX);

    if (!collector_flush(sender->collector, id)) {
        sender->flushed_id = id;
        sender->flushed_until = clock_monotonic();
    }
}

static void on_lease_answer(struct sender *sender, struct reader *fields)
{
    uint64_t question = reader_uint(fields, INT64_MAX);
    bool granted = reader_bool(fields);
    bool contended = reader_bool(fields);

    leases_answered(&sender->collector->hooks.leases, question,
                    !granted    ? LEASE_DENIED
                    : contended ? LEASE_CONTENDED
                                : LEASE_GRANTED);
    wakeup_signal(&sender->collector->hooks.wakeup);
}

static void on_message(struct sender *sender, struct frame *frame)
{
    struct reader *fields = &frame->fields;

    sender->fast_poll_until = clock_monotonic() + FAST_POLL_SPAN;
    if (frame->kind == MESSAGE_COLLECT) {
        on_collect(sender, fields);
    } else if (frame->kind == MESSAGE_FLUSH) {
        on_flush(sender, fields);
    } else if (frame->kind == MESSAGE_CUBIN_ANSWER) {
        uint64_t id = reader_uint(fields, UINT64_MAX);

        offers_answered(&sender->encoder.offers, id, reader_bool(fields));
    } else if (frame->kind == MESSAGE_LEASE_ANSWER) {
        on_lease_answer(sender, fields);
    } else if (frame->kind == MESSAGE_WELCOME) {
        if (!handshake_end(&sender->link, welcome_read_minor(fields)))
            sender->next_attempt = clock_monotonic() + REFUSED_RETRY;
    } else if (frame->kind == MESSAGE_REFUSAL) {
        struct span why = reader_text(fields, LIMIT_TEXT);

        log_line("the daemon has refused this process: %.*s", (int)why.size, why.data);
        sender->next_attempt = clock_monotonic() + REFUSED_RETRY;
    }
}

static void try_to_connect(struct sender *sender)
{
    const struct environment *environment = sender->collector->machine.attachment.environment;
    int result =
        handshake_begin(&sender->link, environment, hooks_are_gated(&sender->collector->hooks));

    sender->next_attempt =
        clock_monotonic() + (sender->collector->busy ? BUSY_RETRY : DORMANT_POLL / 2);
    sender->connected = result == 0;
    if (result < 0 && !sender->absence_logged)
        log_line("no daemon at %s: %s; the job runs without collection until there is one",
                 environment->socket, strerrordesc_np(-result));
    sender->absence_logged = result < 0;
    if (result < 0)
        sender->answered = true;
}

static void on_disconnected(struct sender *sender)
{
    log_line("the connection to the daemon is gone");
    link_close(&sender->link);
    encoder_disconnected(&sender->encoder);
    sources_disconnected(&sender->sources);
    leases_disconnected(&sender->collector->hooks.leases);
    if (sender->collecting && sender->give_up_at == 0) {
        queue_count(&sender->collector->hooks.queue, COUNTER_RECONNECTS, 1);
        sender->give_up_at = clock_monotonic() + ABSENCE_MAX;
    }
    sender->connected = sender->in_step = false;
    sender->first_command = sender->flushed_id = 0;
    sender->answered = true;
}

static void take_item(struct sender *sender, const struct item *item)
{
    if (item->kind == ITEM_STATE && sender->first_command &&
        item->state.command >= sender->first_command)
        sender->in_step = true;
    if (item->kind != ITEM_FLUSHED) {
        encoder_put(&sender->encoder, item, sender->in_step && !sender->said_goodbye);
    } else if (sender->in_step && item->flushed.id > sender->flushed_id) {
        sender->flushed_id = item->flushed.id;
        sender->flushed_until = item->flushed.until;
    }
}

static void confirm_flush(struct sender *sender)
{
    struct writer writer = link_begin(&sender->link, MESSAGE_FLUSHED, 2);

    writer_uint(&writer, sender->flushed_id);
    writer_int(&writer, sender->flushed_until);
    writer_end(&writer);
    sender->flushed_id = 0;
}

static void say_goodbye(struct sender *sender)
{
    struct writer writer = link_begin(&sender->link, MESSAGE_GOODBYE, 0);

    writer_end(&writer);
    sender->said_goodbye = true;
}

static void deliver(struct sender *sender, bool last)
{
    struct queue *queue = &sender->collector->hooks.queue;
    struct offers *offers = &sender->encoder.offers;

    for (struct item *item = queue_take(queue); item; item = item_dispose(item))
        take_item(sender, item);
    if (!sender->connected || sender->said_goodbye)
        return;
    leases_tell(&sender->collector->hooks.leases, &sender->link);
    offers_send(offers);
    sources_send(&sender->sources);
    if (sender->collecting)
        frames_send(&sender->encoder.frames);
    else
        frames_rest(&sender->encoder.frames);
    if (sender->in_step && (!link_is_full(&sender->link) || last || sender->flushed_id))
        encoder_put_counters(&sender->encoder);
    if (offers->open || sources_are_due(&sender->sources))
        return;
    if (sender->flushed_id)
        confirm_flush(sender);
    if (last)
        say_goodbye(sender);
}

static int64_t poll_span(const struct sender *sender, bool busy)
{
    if (!busy && !sender->collector->busy && !sender->undelivered)
        return DORMANT_POLL;
    return clock_monotonic() < sender->fast_poll_until ? FAST_POLL : BUSY_POLL;
}

static void *run(void *argument)
{
    struct sender *sender = argument;
    struct link *link = &sender->link;
    bool busy = false;
    bool last = false;
    struct frame frame;

    while (!last || (sender->connected && (!sender->said_goodbye || link->out.size > 0))) {
        if (!sender->connected && clock_monotonic() >= sender->next_attempt)
            try_to_connect(sender);
        link_exchange(link, poll_span(sender, busy));
        while (link_receive(link, &frame))
            on_message(sender, &frame);
        if (sender->connected && !link_is_up(link))
            on_disconnected(sender);
        if (sender->give_up_at && clock_monotonic() >= sender->give_up_at)
            give_command(sender, (struct command){0});

        if (sender->collector->exiting)
            wakeup_signal(&sender->collector->hooks.wakeup);

        /* Read first: whatever the collector posted before it came to rest is then in the queue. */
        busy = sender->collector->busy;
        last = sender->collector->finished;
        deliver(sender, last);
        if (!sender->collecting && !busy && !sender->flushed_id && !sender->encoder.offers.open &&
            link->out.size == 0 && sender->undelivered) {
            sender->undelivered = false;
            modules_clear(&sender->collector->hooks.modules);
        }
    }
    link_close(link);
    sender->undelivered = false;
    thread_park();
}

bool sender_start(struct sender *sender, struct collector *collector)
{
    sender->collector = collector;
    encoder_init(&sender->encoder, &sender->link, &collector->hooks.queue,
                 &collector->hooks.modules, &collector->hooks.stacks);
    sources_init(&sender->sources, &sender->link,
                 collector->machine.attachment.environment->source);
    sender->encoder.offers.sources = &sender->sources;
    return thread_start("pcsamp-send", run, sender);
}

void sender_await_answer(struct sender *sender)
{
    if (!await_flag(&sender->answered, clock_monotonic() + ANSWER_LIMIT))
        log_line("the daemon has not answered; the job runs without collection until it does");
}

void sender_await_delivery(struct sender *sender, int64_t deadline)
{
    while (sender->undelivered && clock_monotonic() < deadline)
        thread_sleep(200 * MICROSECOND);
    if (sender->undelivered)
        log_line("the job exits before everything is delivered");
}
