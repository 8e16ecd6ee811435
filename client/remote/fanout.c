#include "client/remote/fanout.h"

#include "client/remote/tunnel.h"
#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_STEP = 64 << 10,
    /* Grace before the kill: a worker that times out by itself can say what it was waiting for. */
    OVERTIME_MS = 500,
    CLEAN_UP_LIMIT_MS = 3000,
};

/* A worker sends the profile, the document, the error, and then this. */
struct trailer {
    size_t profile, document, error;
    enum status status;
};

struct worker {
    struct answer *answer;
    pid_t pid;
    int pipe; /* reaches its end once the supervisor has cleaned up too */
    int64_t deadline;
    bool killed;
};

struct fanout {
    const struct options *options;
    struct question question;
    int limit_ms;
    struct worker *workers;
    size_t working, started, failed;
};

static _Noreturn void run_worker(const struct fanout *fanout, const struct host *host, int pipe)
{
    FILE *out = fdopen(pipe, "w");
    struct trailer trailer = {.status = STATUS_FAILED};
    struct reply reply = {0};
    struct error error = {""};
    struct tunnel tunnel;

    if (tunnel_open(&tunnel, host, fanout->options->socket, SUPERVISOR_BATCH, fanout->limit_ms,
                    &error) == 0)
        trailer.status =
            exchange_run(tunnel.socket, fanout->limit_ms, fanout->question, &reply, &error);

    char *document = reply.document ? json_dumps(reply.document, JSON_COMPACT) : NULL;
    trailer.profile = reply.profile.size;
    trailer.document = document ? strlen(document) : 0;
    trailer.error = strlen(error.text);
    if (out) {
        fwrite(trailer.profile ? (const void *)reply.profile.data : "", 1, trailer.profile, out);
        fprintf(out, "%s%s", document ? document : "", error.text);
        fwrite(&trailer, sizeof(trailer), 1, out);
        fflush(out);
    }
    tunnel_close(&tunnel);
    _exit(0);
}

static void fail(struct fanout *fanout, struct answer *answer, enum status status, char *error)
{
    reply_release(&answer->reply);
    answer->status = status;
    answer->error = error;
    fanout->failed++;
}

/* False if there are no processes or descriptors left for now. */
static bool start(struct fanout *fanout, struct answer *answer)
{
    pid_t parent = getpid();
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;

    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(0);
        close(ends[0]);
        for (size_t i = 0; i < fanout->working; i++)
            close(fanout->workers[i].pipe);
        run_worker(fanout, answer->host, ends[1]);
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        fanout->workers[fanout->working++] = (struct worker){
            answer, pid, ends[0],
            clock_monotonic() + (fanout->limit_ms + OVERTIME_MS) * MILLISECOND, false};
    return pid > 0;
}

/* Splits what the worker sent into the answer. False if it is incomplete. */
static bool unpack(struct fanout *fanout, struct answer *answer)
{
    struct buffer *bytes = &answer->reply.profile;
    struct trailer trailer;

    if (bytes->size < sizeof(trailer))
        return false;
    bytes->size -= sizeof(trailer);
    memcpy(&trailer, bytes->data + bytes->size, sizeof(trailer));
    if (trailer.profile > bytes->size || trailer.document > bytes->size - trailer.profile ||
        trailer.error != bytes->size - trailer.profile - trailer.document)
        return false;

    const char *document = (const char *)bytes->data + trailer.profile;
    answer->reply.document = json_loadb(document, trailer.document, 0, NULL);
    bytes->size = trailer.profile;
    if (trailer.status != STATUS_DONE)
        fail(fanout, answer, trailer.status,
             must_asprintf("%.*s", (int)trailer.error, document + trailer.document));
    return true;
}

static void reap_worker(struct fanout *fanout, struct worker *worker)
{
    char limit[24];

    close(worker->pipe);
    waitpid(worker->pid, NULL, 0);
    if (!unpack(fanout, worker->answer))
        fail(fanout, worker->answer, STATUS_FAILED,
             worker->killed
                 ? must_asprintf("it has not answered in %s; check the host, or raise --timeout",
                                 text_duration(limit, (uint64_t)(fanout->limit_ms * MILLISECOND)))
                 : must_strdup("the process that asked it has died; check this machine's memory, "
                               "or lower --parallel"));
    *worker = fanout->workers[--fanout->working];
}

/* Reads from the worker, or kills it at its deadline. False once it is to be reaped. */
static bool serve_worker(struct worker *worker, bool readable)
{
    struct buffer *bytes = &worker->answer->reply.profile;

    if (readable) {
        uint8_t *room = buffer_reserve(bytes, READ_STEP);

        if (!room)
            memory_exhausted();

        ssize_t size = read(worker->pipe, room, READ_STEP);
        bytes->size += size > 0 ? (size_t)size : 0;
        return size > 0 || (size < 0 && errno == EINTR);
    }
    if (clock_monotonic() < worker->deadline)
        return true;
    if (worker->killed)
        return false;
    kill(worker->pid, SIGKILL);
    worker->killed = true;
    worker->deadline = clock_monotonic() + CLEAN_UP_LIMIT_MS * MILLISECOND;
    return true;
}

static void poll_workers(struct fanout *fanout)
{
    struct pollfd *waits = must_calloc(fanout->working, sizeof(*waits));
    int64_t deadline = INT64_MAX;

    for (size_t i = 0; i < fanout->working; i++) {
        waits[i] = (struct pollfd){.fd = fanout->workers[i].pipe, .events = POLLIN};
        deadline = MIN(deadline, fanout->workers[i].deadline);
    }
    poll(waits, fanout->working, clock_milliseconds_until(deadline));
    for (size_t i = fanout->working; i-- > 0;) {
        if (!serve_worker(&fanout->workers[i], waits[i].revents != 0))
            reap_worker(fanout, &fanout->workers[i]);
    }
    free(waits);
}

static void show_progress(const struct fanout *fanout)
{
    char name[32];

    fprintf(stderr, "\r%zu of %zu hosts, %zu failed; waiting for %s\033[K",
            fanout->started - fanout->working, fanout->options->hosts.count, fanout->failed,
            text_escape_into(name, sizeof(name), span_of(fanout->workers[0].answer->host->name)));
}

struct answer *fanout_ask(const struct options *options, struct question question)
{
    const struct hosts *hosts = &options->hosts;
    struct answer *answers = must_calloc(hosts->count, sizeof(*answers));
    struct fanout fanout = {.options = options,
                            .question = question,
                            .limit_ms = options_patience_ms(options),
                            .workers = must_calloc(options->parallel, sizeof(struct worker))};
    bool watched = isatty(STDERR_FILENO);
    size_t shown = SIZE_MAX;

    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < hosts->count; i++)
        answers[i].host = &hosts->items[i];
    while (fanout.started < hosts->count || fanout.working > 0) {
        while (fanout.started < hosts->count && fanout.working < options->parallel &&
               start(&fanout, &answers[fanout.started]))
            fanout.started++;
        if (fanout.working == 0) {
            fail(&fanout, &answers[fanout.started++], STATUS_FAILED,
                 must_asprintf("cannot start a process to ask it: %s", strerror(errno)));
            continue;
        }
        if (watched && shown != fanout.started - fanout.working)
            show_progress(&fanout);
        shown = fanout.started - fanout.working;
        poll_workers(&fanout);
    }
    if (watched)
        fputs("\r\033[K", stderr);
    free(fanout.workers);
    return answers;
}

enum status answers_judge(const struct answer *answers, size_t count)
{
    size_t failed = 0;
    size_t refused = 0;

    for (size_t i = 0; i < count; i++) {
        if (answers[i].status == STATUS_DONE)
            continue;
        complain(0, "%s: %s", answers[i].host->name, answers[i].error);
        failed++;
        refused += answers[i].status == STATUS_REFUSED;
    }
    if (failed > 0)
        complain(0, "%zu of %zu hosts failed", failed, count);
    return failed == 0 ? STATUS_DONE : refused == count ? STATUS_REFUSED : STATUS_FAILED;
}

void answers_destroy(struct answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        reply_release(&answers[i].reply);
        free(answers[i].error);
    }
    free(answers);
}
