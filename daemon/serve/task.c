#include "daemon/serve/task.h"

#include "daemon/ingest/cubin_supply.h"
#include "daemon/report/status.h"
#include "daemon/serve/producer.h"
#include "daemon/serve/reply.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <utlist.h>

enum {
    FLUSH_LIMIT_MS = 1500
};

enum stage {
    STAGE_ATTACHING,
    STAGE_FLUSHING,
    STAGE_READING_CUBINS,
    STAGE_REPORTING,
    STAGE_OVER,
};

struct task {
    struct task *prev, *next;
    struct server *server;
    struct connection *client;
    enum message_kind kind;
    enum stage stage;
    uv_timer_t timer;

    struct capture *capture; /* held; NULL for a cubin */
    bool stops;              /* this task is the one that ends the capture */
    bool overdue;
    uint64_t flush;
    struct report_options options;
    struct supply supply;

    uv_work_t work;
    struct snapshot *snapshot;
    struct buffer pprof;
    json_t *health;
};

static void on_timer_closed(uv_handle_t *timer)
{
    struct task *task = timer->data;

    DL_DELETE(task->server->tasks, task);
    free(task);
}

static void finish(struct task *task)
{
    if (task->capture)
        task->capture->holds--;
    if (task->snapshot)
        snapshot_destroy(task->snapshot);
    if (task->supply.cubin)
        cubin_unpin(task->supply.cubin);
    buffer_release(&task->pprof);
    json_decref(task->health);
    task->client = NULL;
    task->stage = STAGE_OVER;
    uv_close((uv_handle_t *)&task->timer, on_timer_closed);
}

static void build_report(uv_work_t *work)
{
    struct task *task = work->data;

    task->health = report_build(task->snapshot, task->options,
                                task->kind == MESSAGE_DUMP ? &task->pprof : NULL);
}

static void on_report_built(uv_work_t *work, int status)
{
    struct task *task = work->data;

    (void)status;
    if (task->client) {
        reply_data(task->client, CHANNEL_PROFILE, task->pprof.data, task->pprof.size);
        reply_json(task->client, json_incref(task->health));
    }
    finish(task);
}

static bool owes_flush(const struct task *task, const struct member *member)
{
    return member->collected && member->process->producer &&
           !producer_has_flushed(member->process, task->flush);
}

/* Returns whether the stage is over. */
static bool await_flushes(struct task *task)
{
    struct capture *capture = task->capture;
    struct member *member;

    if (capture->state == CAPTURE_STOPPED)
        return true;
    if (capture->state == CAPTURE_STOPPING && !task->stops)
        return false;
    DL_FOREACH (capture->members, member) {
        if (owes_flush(task, member) && !task->overdue && !task->server->closing)
            return false;
    }
    DL_FOREACH (capture->members, member)
        member->counters[COUNTER_NOT_FLUSHED] = owes_flush(task, member);
    if (task->stops)
        registry_finish(&task->server->registry, capture);
    return true;
}

static bool cubins_are_pending(const struct task *task)
{
    const struct member *member;

    if (!task->capture)
        return cubin_is_pending(task->supply.cubin);
    DL_FOREACH (task->capture->members, member) {
        if (bindings_are_pending(&member->process->bindings))
            return true;
    }
    return false;
}

static void answer_cubin(struct task *task)
{
    struct error error;
    int gained = supply_bind(&task->supply, task->server->registry.processes, &error);

    if (gained < 0)
        reply_done(task->client, STATUS_REFUSED, error.text);
    else
        reply_json(task->client, json_pack("{s:i}", "processes", gained));
    finish(task);
}

static void begin_report(struct task *task)
{
    registry_cut(&task->server->registry);
    task->stage = STAGE_REPORTING;
    task->snapshot = snapshot_take(task->capture);
    task->work.data = task;
    uv_queue_work(task->server->loop, &task->work, build_report, on_report_built);
}

/* Returns whether the task has moved on. */
static bool advance(struct task *task)
{
    if (task->stage == STAGE_ATTACHING) {
        if (!task->overdue && !task->server->closing &&
            registry_is_attaching(&task->server->registry, task->capture))
            return false;
        if (task->client)
            reply_json(task->client, status_capture_json(task->capture));
        finish(task);
        return true;
    }
    if (task->stage == STAGE_FLUSHING) {
        if (!await_flushes(task))
            return false;
        task->stage = STAGE_READING_CUBINS;
        return true;
    }
    if (task->stage != STAGE_READING_CUBINS)
        return false;
    if (!task->client || task->server->closing) {
        finish(task);
    } else if (task->kind == MESSAGE_SYNC) {
        reply_done(task->client, STATUS_DONE, "");
        finish(task);
    } else if (cubins_are_pending(task)) {
        return false;
    } else if (task->capture) {
        begin_report(task);
    } else {
        answer_cubin(task);
    }
    return true;
}

void tasks_advance(struct server *server)
{
    struct task *task;

    /* One task's progress can be what another waits for. */
    for (bool moved = true; moved;) {
        moved = false;
        DL_FOREACH (server->tasks, task)
            moved |= advance(task);
    }
}

static void on_overdue(uv_timer_t *timer)
{
    struct task *task = timer->data;

    task->overdue = true;
    tasks_advance(task->server);
}

static struct task *create(struct server *server, struct connection *client, enum message_kind kind,
                           enum stage stage)
{
    struct task *task = must_calloc(1, sizeof(*task));

    *task = (struct task){.server = server, .client = client, .kind = kind, .stage = stage};
    uv_timer_init(server->loop, &task->timer);
    task->timer.data = task;
    DL_APPEND(server->tasks, task);
    return task;
}

void task_for_capture(struct server *server, struct connection *client, enum message_kind kind,
                      struct capture *capture, struct report_options options)
{
    struct task *task = create(server, client, kind, STAGE_FLUSHING);
    bool running = capture_is_open(capture);
    struct member *member;

    capture->holds++;
    task->capture = capture;
    task->options = options;
    task->stops = running && kind == MESSAGE_STOP;
    task->flush = ++server->flushes;
    if (task->stops)
        registry_stop(&server->registry, capture);
    DL_FOREACH (capture->members, member) {
        if (running && member->collected && member->process->producer)
            producer_flush(member->process, task->flush);
    }
    uv_timer_start(&task->timer, on_overdue, FLUSH_LIMIT_MS, 0);
    tasks_advance(server);
}

void task_for_start(struct server *server, struct connection *client, struct capture *capture)
{
    struct task *task = create(server, client, MESSAGE_START, STAGE_ATTACHING);

    capture->holds++;
    task->capture = capture;
    uv_timer_start(&task->timer, on_overdue, FLUSH_LIMIT_MS, 0);
    tasks_advance(server);
}

void task_for_cubin(struct server *server, struct connection *client, struct buffer *bytes)
{
    struct task *task = create(server, client, MESSAGE_CUBIN_ADD, STAGE_READING_CUBINS);

    task->supply = supply_begin(&server->cubins, client->peer.uid, bytes);
    cubin_pin(task->supply.cubin);
    cubin_drop(task->supply.cubin);
    tasks_advance(server);
}

bool tasks_serve(const struct server *server, const struct connection *client)
{
    struct task *task;

    DL_SEARCH_SCALAR(server->tasks, task, client, client);
    return task != NULL;
}

void tasks_forget(struct server *server, const struct connection *client)
{
    struct task *task;

    DL_SEARCH_SCALAR(server->tasks, task, client, client);
    if (task)
        task->client = NULL;
}
