#include "client/commands/commands.h"
#include "client/session/job.h"
#include "client/session/own_capture.h"
#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/base/locate.h"
#include "protocol/health/counter.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENV_INJECTION "CUDA_INJECTION64_PATH"

enum {
    /* How long SIGTERM is held back, so that the job's last data can leave before it does. */
    SYNC_LIMIT_MS = 400,
    /* A job that outlives SIGTERM by this much may be killed, and this program with it. */
    INTERIM_AFTER_MS = 2000,
};

struct run {
    struct options *options;
    struct job job;
    struct own_capture capture;
    struct recording recording;
    char *path;
    int64_t interim_due; /* or 0 */
    bool daemon_gone;
};

/* On a connection of its own, so that an answer that comes too late confuses nothing. */
static enum status ask_aside(struct run *run, enum message_kind kind, int patience_ms,
                             struct reply *reply)
{
    struct session session;
    struct error error;
    enum status status = STATUS_FAILED;

    if (session_open(&session, run->capture.socket, patience_ms, &error) == 0)
        status = session_ask(&session, kind, span_of(run->capture.name), run->options->pc_label_cap,
                             reply, &error);
    session_close(&session);
    return status;
}

static void on_signal(struct run *run, int signal, bool job_has_it)
{
    struct reply reply = {0};

    if (signal == SIGTERM || signal == SIGHUP || signal == SIGINT) {
        ask_aside(run, MESSAGE_SYNC, SYNC_LIMIT_MS, &reply);
        run->interim_due = clock_monotonic() + INTERIM_AFTER_MS * MILLISECOND;
    }
    reply_release(&reply);
    if (!job_has_it)
        kill(run->job.pid, signal);
}

static void write_interim(struct run *run)
{
    struct reply reply = {0};
    struct error error;

    run->interim_due = 0;
    if (output_is_replaceable(run->path) &&
        ask_aside(run, MESSAGE_DUMP, 5 * INTERIM_AFTER_MS, &reply) == STATUS_DONE)
        output_write(run->path, reply.profile.data, reply.profile.size, &error);
    reply_release(&reply);
}

static void supervise(struct run *run)
{
    struct error error;

    while (!run->job.ended) {
        struct pollfd waits[] = {
            {.fd = run->job.signals, .events = POLLIN},
            {.fd = run->daemon_gone ? -1 : run->capture.session.peer.fd, .events = POLLIN},
        };

        if (poll(waits, 2, run->interim_due ? clock_milliseconds_until(run->interim_due) : -1) == 0)
            write_interim(run);
        if (waits[1].revents && session_poll(&run->capture.session, &error) < 0) {
            run->daemon_gone = true;
            complain(0, "the job runs on without profiling: %s", error.text);
        }
        bool job_has_it;
        int signal = job_take_signal(&run->job, &job_has_it);
        if (signal)
            on_signal(run, signal, job_has_it);
    }
}

static json_int_t counted(const json_t *health, enum counter counter)
{
    return json_integer_value(
        json_object_get(json_object_get(health, "counters"), counter_info[counter].name));
}

static void explain_emptiness(const struct request *request, const json_t *health)
{
    bool no_data = counted(health, COUNTER_EXECUTIONS_RECEIVED) == 0 &&
                   counted(health, COUNTER_SAMPLES_TAKEN) == 0;

    if (counted(health, COUNTER_PROCESSES) == 0)
        complain(0, "the command never loaded libpcsamp.so, so the profile is empty. The CUDA "
                    "driver loads it at cuInit: the command may not use CUDA or may have found no "
                    "GPU, or it left its work running in the background, or it ran it without our "
                    "environment or files (sudo, ssh, a "
                    "container, env -i). PCSAMP_LOG=stderr shows whether the library starts");
    else if (no_data)
        complain(0, "the command initialized CUDA, but no kernel was seen to run. If no anomaly "
                    "below explains that, it failed early, fell back to the CPU, or only copied "
                    "memory");
    else if (request->period_log2 && !request->tier_flag.size &&
             counted(health, COUNTER_SAMPLES_TAKEN) == 0)
        complain(0, "no PC was sampled: --period-log2 needs a tier, such as -t continuous");
    else if (counted(health, COUNTER_SAMPLES_NO_LINEINFO) > 0 &&
             counted(health, COUNTER_SAMPLES_RESOLVED) == 0)
        complain(0, "no sampled kernel has line information. Libraries ship without it; build your "
                    "own kernels with nvcc -lineinfo");
}

static int inject(const struct run *run, const char *library)
{
    const char *other = getenv(ENV_INJECTION);

    if (other && other[0] && strcmp(text_basename(other), text_basename(library)) != 0)
        complain(0, "a job takes one injected library, so %s is left out", other);
    return setenv(ENV_INJECTION, library, true) | setenv(ENV_SOCKET, run->capture.socket, true) |
           setenv(ENV_CAPTURE, run->capture.token, true);
}

static int begin_recording(struct run *run, struct error *error)
{
    char *path = output_expand(run->options->record, getpid());
    int result = recording_begin(&run->recording, path, &run->options->request, error);

    free(path);
    if (result == 0)
        run->capture.session.recording = &run->recording;
    return result;
}

/* Whatever goes wrong from here on, the exit status is the job's. */
static void profile_job(struct run *run)
{
    int64_t wall_start = clock_wall();
    int64_t start = clock_monotonic();
    struct error error;

    supervise(run);
    if (own_capture_collect(&run->capture, run->options->pc_label_cap, &error) != STATUS_DONE) {
        complain(0, "no profile was written: %s", error.text);
        return;
    }
    if (run->capture.session.recording &&
        recording_end(&run->recording, wall_start, clock_monotonic() - start, &error) < 0)
        complain(0, "%s", error.text);
    run->capture.session.recording = NULL;
    explain_emptiness(&run->options->request, run->capture.result.document);
    own_capture_present(&run->capture, run->path, stderr);
}

static int run_job(struct run *run, const char *library, struct error *error)
{
    struct options *options = run->options;

    options->request.record = options->record != NULL;
    int status = (int)own_capture_start(&run->capture, options, &options->request, error);
    if (status == 0 && options->record && begin_recording(run, error) < 0)
        status = STATUS_FAILED;
    if (status == 0 && inject(run, library) < 0)
        status = error_set(error, STATUS_FAILED, "cannot set the job's environment");
    if (status == 0)
        status = job_start(&run->job, options->operands, error);
    if (status == 0)
        profile_job(run);
    if (run->capture.session.recording)
        recording_abandon(&run->recording);
    own_capture_close(&run->capture);
    return status;
}

int command_run(struct options *options)
{
    struct run run = {.options = options};
    struct error error;
    char *library = NULL;

    if (request_precheck(&options->request, &error) < 0)
        return complain(STATUS_REFUSED, "%s", error.text);
    if (options->record && !strcmp(options->record, options->output))
        return complain(STATUS_REFUSED,
                        "the profile and the recording would both go to %s; name two files",
                        options->record);
    run.path = output_expand(options->output, getpid());

    int status = STATUS_FAILED;
    if (output_probe(run.path, &error) == 0)
        library = locate_part(PART_LIBRARY, &error);
    if (library && job_prepare(&run.job, &error) == 0) {
        status = run_job(&run, library, &error);
        job_release(&run.job);
    }
    free(library);
    free(run.path);
    return status ? complain(status, "%s", error.text) : job_conclude(&run.job);
}
