#include "inject/collect/collector.h"

#include "inject/collect/attachment.h"
#include "inject/collect/progress.h"
#include "inject/collect/spell.h"
#include "inject/log.h"
#include "inject/watch/callbacks.h"

#include <errno.h>

/* A step of the wall clock moves the spells, so no sleep is longer. */
static const int64_t SLEEP_MOST = SECOND;

void collector_init(struct collector *collector, const struct environment *environment,
                    void (*at_exit)(void))
{
    collector->environment = environment;
    collector->at_exit = at_exit;

    pthread_mutex_init(&collector->lock, NULL);
    inbox_init(&collector->inbox);
    modules_init(&collector->modules);
    leases_init(&collector->leases);
    pauses_init(&collector->pauses);
    bell_init(&collector->bell);
    gate_init(&collector->gate, &collector->pauses);
    captures_init(&collector->captures);
    collector->stacks.inbox = &collector->inbox;
    tracer_init(&collector->tracer, &collector->cupti, &collector->inbox, &collector->stacks);
    collector->contexts = (struct contexts){.cupti = &collector->cupti,
                                            .inbox = &collector->inbox,
                                            .pauses = &collector->pauses,
                                            .bell = &collector->bell};
    pthread_mutex_init(&collector->contexts.lock, NULL);
    collector->farewell = (struct farewell){
        .cupti = &collector->cupti, .pauses = &collector->pauses, .bell = &collector->bell};
    collector->sampling = (struct sampling){.cupti = &collector->cupti,
                                            .inbox = &collector->inbox,
                                            .contexts = &collector->contexts,
                                            .gate = &collector->gate,
                                            .leases = &collector->leases};
    collector->bursts = (struct bursts){.sampling = &collector->sampling, .bell = &collector->bell};
}

/* The daemon decides, but none can make a process sample against its own variable. */
static int heed_own_tier(const struct collector *collector, struct settings *settings,
                         struct error *error)
{
    enum tier own;

    if (tier_resolve(span_of(NULL), span_of(collector->environment->tier), &own, error) == 0 &&
        (settings->tier == TIER_OFF ||
         tier_agree(settings->tier, "the daemon", own, ENV_TIER, &own, error) == 0))
        return 0;
    *settings = (struct settings){.tier = TIER_OFF, .trace = true, .duty = settings->duty};
    return -EINVAL;
}

static void obey(struct collector *collector, struct order order)
{
    char text[SETTINGS_TEXT_SIZE];
    struct error error;
    bool refused = order.collect && heed_own_tier(collector, &order.settings, &error) < 0;
    int64_t left;

    /* The same settings again come from a daemon that has taken over, and change nothing. */
    if (collector->spell == SPELL_OPEN &&
        (order.stops != collector->order.stops ||
         !settings_equal(&order.settings, &collector->order.settings)))
        spell_end(collector, false);
    if (!collector->attachment.at_birth)
        progress_post_times(collector);
    collector->order = order;
    collector->retry = collector->untrace = (struct retry){0};
    if (collector->spell != SPELL_OPEN)
        collector->spell = order.collect && duty_is_on(order.settings.duty, clock_wall(), &left)
                               ? SPELL_DUE
                               : SPELL_NONE;
    progress_post_state(collector);
    if (!order.collect)
        return;

    log_line("collecting: %s", settings_describe(&order.settings, text));
    inbox_forget_troubles(&collector->inbox);
    sampling_forgive(&collector->sampling);
    if (refused)
        inbox_trouble(&collector->inbox, COUNTER_TIER_REFUSED, "%s", error.text);
    if (order.settings.tier == TIER_SERIALIZED)
        bursts_recall_refusal(&collector->bursts);
}

/* Returns whether the job is exiting. */
static bool read_mail(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    struct order order = collector->next_order;
    bool exiting = collector->exiting;

    collector->mail_since = 0;
    pthread_mutex_unlock(&collector->lock);

    if (order.number != collector->order.number)
        obey(collector, order);
    return exiting;
}

void collector_answer_flush(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    /* One that follows an order to stop must follow the data that stopping yields. */
    bool early =
        collector->spell == SPELL_OPEN && collector->next_order.number != collector->order.number;
    uint64_t id = early ? 0 : collector->flush_wanted;
    collector->flush_wanted -= id;
    pthread_mutex_unlock(&collector->lock);
    if (id == 0)
        return;

    int64_t until = spell_flush(collector);
    struct item *item = item_create(ITEM_FLUSHED, 0, 0);
    progress_post_state(collector);
    progress_post_times(collector);
    if (item) {
        item->flushed.id = id;
        item->flushed.until = until;
        inbox_post(&collector->inbox, item);
    }
}

/* Opens or ends a spell as the order and its duty say. Returns when that may next change. */
static int64_t follow_duty(struct collector *collector)
{
    int64_t left = INT64_MAX;
    bool on =
        collector->order.collect && duty_is_on(collector->order.settings.duty, clock_wall(), &left);
    int64_t next = clock_monotonic() + (left < SLEEP_MOST ? left : SLEEP_MOST);

    if (!on && collector->spell == SPELL_OPEN)
        spell_end(collector, false);
    if (!on)
        collector->spell = SPELL_NONE;
    else if (collector->spell == SPELL_NONE)
        collector->spell = SPELL_DUE;
    if (collector->spell == SPELL_DUE)
        spell_begin(collector);
    return next;
}

static int64_t sooner(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Does whatever is due, and returns when to come again. */
static int64_t advance(struct collector *collector)
{
    if (collector->contexts.frozen)
        attachment_give_up(collector);

    int64_t next = follow_duty(collector);
    if (collector->attachment.engaged)
        next = sooner(next, spell_step(collector));
    if (collector->spell != SPELL_OPEN && collector->spell != SPELL_DUE)
        next = sooner(next, attachment_detach(collector));
    progress_post_state(collector);
    progress_tick(collector);
    return next;
}

static void finish(struct collector *collector)
{
    farewell_cancel(&collector->farewell);
    if (collector->spell == SPELL_OPEN)
        spell_end(collector, true);
    collector->contexts.frozen = true;
    progress_post_times(collector);

    pthread_mutex_lock(&collector->lock);
    collector->running = false;
    pthread_mutex_unlock(&collector->lock);
    collector_answer_flush(collector);
    collector->finished = true;
}

static bool is_released(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    bool released = collector->released;
    pthread_mutex_unlock(&collector->lock);
    return released;
}

static void *run(void *argument)
{
    struct collector *collector = argument;

    callbacks_ignore_this_thread(true);
    while (!is_released(collector))
        bell_await(&collector->bell, clock_monotonic() + SLEEP_MOST);
    while (!read_mail(collector)) {

        collector_answer_flush(collector);
        int64_t next = advance(collector);

        pthread_mutex_lock(&collector->lock);
        collector->busy =
            collector->mail_since || collector->order.collect || collector->attachment.engaged;
        pthread_mutex_unlock(&collector->lock);
        bell_await(&collector->bell, next);
    }
    finish(collector);
    return NULL;
}

/* These two need the lock. */
static bool start_thread(struct collector *collector)
{
    if (!collector->running && !collector->exiting)
        collector->running = thread_start("pcsamp-collect", run, collector);
    return collector->running;
}

static void announce_mail(struct collector *collector)
{
    if (!collector->mail_since)
        collector->mail_since = clock_monotonic();
    collector->busy = true;
    bell_ring(&collector->bell);
}

void collector_release(struct collector *collector)
{
    struct error ignored;

    collector->attachment.mode = attach_mode_parse(collector->environment->attach, &ignored);
    pthread_mutex_lock(&collector->lock);
    bool running = collector->attachment.mode == ATTACH_AT_STARTUP ? start_thread(collector)
                                                                   : collector->running;
    pthread_mutex_unlock(&collector->lock);

    if (running) {
        callbacks_ignore_this_thread(true);
        collector->attachment.at_birth = true;
        read_mail(collector);
        follow_duty(collector);
        /* The job may exit before the collector's thread has had a turn to say so. */
        if (collector->spell == SPELL_FAILED)
            progress_post_state(collector);
        if (collector->spell == SPELL_NONE && collector->attachment.mode == ATTACH_AT_STARTUP)
            attachment_stand_by(collector);
        collector->attachment.at_birth = false;
        callbacks_ignore_this_thread(false);
    }
    pthread_mutex_lock(&collector->lock);
    collector->released = true;
    pthread_mutex_unlock(&collector->lock);
    bell_ring(&collector->bell);
}

uint64_t collector_order(struct collector *collector, struct order order)
{
    pthread_mutex_lock(&collector->lock);
    order.number = collector->next_order.number + 1;
    order.stops = collector->next_order.stops + !order.collect;
    collector->next_order = order;
    bool unheard = order.collect && !start_thread(collector) && !collector->exiting;
    if (collector->running)
        announce_mail(collector);
    pthread_mutex_unlock(&collector->lock);

    if (unheard) {
        progress_post(&collector->inbox, &order, PHASE_DORMANT, "", false);
        inbox_forget_troubles(&collector->inbox);
        inbox_trouble(&collector->inbox, COUNTER_ATTACH_DECLINED,
                      "the job cannot start another thread");
    }
    return order.number;
}

bool collector_flush(struct collector *collector, uint64_t id)
{
    pthread_mutex_lock(&collector->lock);
    bool answers = collector->running && !collector->initializing;
    if (answers) {
        collector->flush_wanted = id;
        announce_mail(collector);
    }
    pthread_mutex_unlock(&collector->lock);
    return answers;
}

bool collector_exit(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    bool awaited = collector->running && collector->released && !collector->exiting;
    collector->exiting = true;
    announce_mail(collector);
    pthread_mutex_unlock(&collector->lock);
    return awaited;
}
