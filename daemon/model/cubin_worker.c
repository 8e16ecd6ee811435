#include "daemon/model/cubin_worker.h"

#include "protocol/base/error.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TIME_LIMIT_MS = 60000,
    TABLE_BYTES_MAX = 512 << 20,
    STREAMS = 3,
};

/* Its three standard streams are files in memory, so nothing needs pumping. */
struct worker {
    uv_process_t process;
    uv_timer_t timer;
    int open_handles;
    int streams[STREAMS];
    struct line_table *table;
    struct error problem;
    cubin_worker_done *done;
    void *argument;
};

static void on_closed(uv_handle_t *handle)
{
    struct worker *worker = handle->data;

    if (--worker->open_handles > 0)
        return;
    for (size_t i = 0; i < STREAMS; i++) {
        if (worker->streams[i] >= 0)
            close(worker->streams[i]);
    }
    worker->done(worker->argument, worker->table, worker->table ? NULL : worker->problem.text);
    free(worker);
}

static void read_table(struct worker *worker)
{
    int fd = worker->streams[STDOUT_FILENO];
    struct stat status;

    error_format(&worker->problem,
                 "pcsamp-cubin wrote no valid table; it may be of another release");
    if (fstat(fd, &status) < 0 || status.st_size > TABLE_BYTES_MAX)
        return;
    size_t size = (size_t)status.st_size;
    void *bytes = must_calloc(size, 1);
    if (pread(fd, bytes, size, 0) != status.st_size)
        free(bytes);
    else if (line_table_open(bytes, size, &worker->table) < 0)
        worker->table = NULL;
}

static void on_exited(uv_process_t *process, int64_t status, int signal)
{
    struct worker *worker = process->data;
    char said[512];

    if (signal != 0) {
        error_format(&worker->problem, "pcsamp-cubin crashed or passed its limits (signal %d)",
                     signal);
    } else if (status != 0) {
        ssize_t size = pread(worker->streams[STDERR_FILENO], said, sizeof(said), 0);
        struct span line = span_tidy((struct span){said, size > 0 ? (size_t)size : 0});
        error_format(&worker->problem, "%.*s", (int)line.size, line.data);
    } else {
        read_table(worker);
    }
    uv_close((uv_handle_t *)&worker->process, on_closed);
    uv_close((uv_handle_t *)&worker->timer, on_closed);
}

static void on_timeout(uv_timer_t *timer)
{
    uv_process_kill(&((struct worker *)timer->data)->process, SIGKILL);
}

static int open_streams(struct worker *worker, const struct buffer *cubin)
{
    int result = 0;

    for (size_t i = 0; i < STREAMS; i++) {
        worker->streams[i] = memfd_create("pcsamp-cubin", MFD_CLOEXEC);
        if (worker->streams[i] < 0)
            result = -errno;
    }
    if (result == 0 &&
        pwrite(worker->streams[STDIN_FILENO], cubin->data, cubin->size, 0) != (ssize_t)cubin->size)
        result = -ENOSPC;
    return result;
}

static int spawn(struct worker *worker, uv_loop_t *loop, const char *program)
{
    uv_stdio_container_t streams[STREAMS];

    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = worker->streams[i]};
    worker->open_handles++;
    int result = uv_spawn(loop, &worker->process,
                          &(uv_process_options_t){
                              .file = program,
                              .args = (char *[]){(char *)program, (char *)"table", NULL},
                              .exit_cb = on_exited,
                              .stdio = streams,
                              .stdio_count = STREAMS,
                          });
    worker->process.data = worker;
    if (result < 0)
        uv_close((uv_handle_t *)&worker->process, on_closed);
    return result;
}

void cubin_worker_run(uv_loop_t *loop, const char *program, const struct buffer *cubin,
                      cubin_worker_done *done, void *argument)
{
    struct worker *worker = must_calloc(1, sizeof(*worker));

    worker->done = done;
    worker->argument = argument;
    uv_timer_init(loop, &worker->timer);
    worker->timer.data = worker;
    worker->open_handles = 1;

    int result = open_streams(worker, cubin);
    if (result == 0)
        result = spawn(worker, loop, program);
    if (result == 0) {
        uv_timer_start(&worker->timer, on_timeout, TIME_LIMIT_MS, 0);
        return;
    }
    error_format(&worker->problem, "cannot run pcsamp-cubin: %s", uv_strerror(result));
    uv_close((uv_handle_t *)&worker->timer, on_closed);
}
