#include "daemon/serve/schedule.h"

#include "daemon/serve/task.h"
#include "protocol/base/clock.h"

#include <utlist.h>

static void on_timer(uv_timer_t *timer)
{
    schedule_run(timer->data);
}

void schedule_open(struct server *server)
{
    uv_timer_init(server->loop, &server->scheduler);
    server->scheduler.data = server;
}

static struct capture *next_capture(const struct registry *registry)
{
    struct capture *next = NULL;
    struct capture *capture;

    DL_FOREACH (registry->captures, capture) {
        if (!next || capture_next_change(capture) < capture_next_change(next))
            next = capture;
    }
    return next;
}

void schedule_run(struct server *server)
{
    int64_t now = clock_monotonic();
    struct capture *capture;

    if (server->closing)
        return;
    while ((capture = next_capture(&server->registry)) && capture_next_change(capture) <= now) {
        capture->expired = capture->state == CAPTURE_RUNNING;
        if (capture->expired)
            task_for_stop(server, capture);
        else
            registry_begin(&server->registry, capture);
    }

    int64_t next = leases_settle(&server->leases, now);
    if (capture && capture_next_change(capture) < next)
        next = capture_next_change(capture);
    if (next == INT64_MAX)
        uv_timer_stop(&server->scheduler);
    else
        uv_timer_start(&server->scheduler, on_timer, (uint64_t)((next - now) / MILLISECOND + 1), 0);
}
