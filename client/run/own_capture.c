#include "client/run/own_capture.h"

#include "client/facts/health_sum.h"
#include "client/views/hottest.h"
#include "client/views/lines.h"
#include "client/views/report.h"
#include "client/views/timeline/timeline.h"
#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/base/duration.h"
#include "protocol/base/memory.h"
#include "protocol/profile/file_id.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

static char *absolute_socket(const struct options *options)
{
    char path[sizeof(options->socket)];

    memcpy(path, options->socket, sizeof(path));
    socket_path_make_absolute(path);
    return must_strdup(path);
}

static int connect_or_start(struct own_capture *capture, const struct options *options,
                            struct error *error)
{
    int result = options->socket[0] ? session_open(&capture->session, options->socket,
                                                   options_patience_ms(options), error)
                                    : -ENOENT;

    if (result == 0)
        capture->socket = absolute_socket(options);
    if (options->socket_named && (result == -ENOENT || result == -ECONNREFUSED))
        return error_set(
            error, result,
            "cannot reach a daemon at %s: %s; start pcsampd, or leave out --socket and "
            "unset " ENV_SOCKET " for a private one",
            options->socket, strerror(-result));
    if (result == 0 || options->socket_named)
        return result;

    session_close(&capture->session);
    result = private_daemon_start(&capture->daemon, error);
    if (result < 0)
        return result;
    capture->socket = must_strdup(capture->daemon.socket);
    return session_open(&capture->session, capture->socket, SESSION_PATIENCE_MS, error);
}

static uid_t uid_of(const struct session *session)
{
    struct ucred peer = {.uid = (uid_t)-1};

    getsockopt(session->peer.fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    return peer.uid;
}

static enum status ask_to_start(struct own_capture *capture, const struct request *request,
                                struct error *error)
{
    enum status status = session_start(&capture->session, request, &capture->result, error);

    if (status == STATUS_DONE)
        span_copy(span_of(json_text(capture->result.document, "name")), capture->name,
                  sizeof(capture->name));
    return status;
}

enum status own_capture_start(struct own_capture *capture, const struct options *options,
                              struct request *request, struct error *error)
{
    uint64_t random[2];

    *capture = (struct own_capture){.session.peer.fd = -1};
    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return error_set(error, STATUS_FAILED, "cannot get random bytes: %s", strerror(errno));
    snprintf(capture->token, sizeof(capture->token), "%016" PRIx64 "%016" PRIx64, random[0],
             random[1]);
    request->token = span_of(capture->token);
    if (connect_or_start(capture, options, error) < 0)
        return STATUS_FAILED;

    capture->daemon_uid = uid_of(&capture->session);
    capture->started = clock_monotonic();

    enum status status = ask_to_start(capture, request, error);
    if (json_text(capture->result.document, "notice")[0])
        complain(0, "%s", json_text(capture->result.document, "notice"));
    return status;
}

static struct request rest_of(const struct request *request, int64_t started)
{
    uint64_t passed_ms = (uint64_t)((clock_monotonic() - started) / MILLISECOND) + 1;
    struct request rest = *request;

    rest.record = false;
    rest.delay_ms = request->delay_ms - MIN(request->delay_ms, passed_ms);
    rest.resumed_after_ms = MIN(passed_ms - MIN(request->delay_ms, passed_ms), DURATION_MS_MAX);
    return rest;
}

static int ask_to_resume(struct own_capture *capture, const struct request *request,
                         struct error *error)
{
    struct request rest = rest_of(request, capture->started);
    uid_t uid = uid_of(&capture->session);

    /* In a shared directory, anybody can bind the socket's path once it is free. */
    if (uid != capture->daemon_uid && uid != 0 && uid != geteuid())
        return error_set(error, -EPERM, "the daemon at %s is now another user's", capture->socket);
    if (capture->session.minor < request_minor(&rest))
        return error_set(error, -EPERM, "the new daemon cannot resume a run; upgrade pcsampd");

    enum status status = ask_to_start(capture, &rest, error);
    return status == STATUS_DONE ? 0 : status == STATUS_REFUSED ? -EPERM : -EAGAIN;
}

int own_capture_resume(struct own_capture *capture, const struct request *request, int patience_ms,
                       struct error *error)
{
    struct session *session = &capture->session;
    int usual_patience_ms = session->patience_ms;

    session_close(session);
    int result = session_open(session, capture->socket, patience_ms, error);
    session->patience_ms = usual_patience_ms;
    result = result == 0         ? ask_to_resume(capture, request, error)
             : result == -EPROTO ? -EPERM
                                 : -EAGAIN;
    if (result < 0)
        session_close(session);
    return result;
}

enum status own_capture_collect(struct own_capture *capture, const struct options *options,
                                struct error *error)
{
    struct span name = span_of(capture->name);
    enum status status =
        session_ask(&capture->session, MESSAGE_STOP, options->query, name, &capture->result, error);

    if (status != STATUS_DONE)
        return status;
    return session_ask(&capture->session, MESSAGE_DUMP, options->query, name, &capture->result,
                       error);
}

/* Saves a profile that could not be written in /tmp, as running the job again is costly. */
static void rescue(const struct buffer *profile)
{
    char path[] = "/tmp/pcsamp-XXXXXX.pb.gz";
    struct error error;
    int fd = mkstemps(path, strlen(".pb.gz"));

    if (fd < 0)
        return;
    close(fd);
    if (output_write(path, profile->data, profile->size, &error) == 0)
        complain(0, "saved the profile as %s instead", path);
    else
        unlink(path);
}

/* The findings need the machine code, which the file lacks unless it was asked for. */
static bool ask_for_code(struct own_capture *capture, const struct options *options,
                         struct reply *reply)
{
    struct query query = options->query;

    query.embed = EMBED_KEPT;
    query.layout = LAYOUT_STACKS;
    return options->query.embed == EMBED_NONE &&
           health_counted(capture->result.document, COUNTER_SAMPLES_RESOLVED) > 0 &&
           session_ask(&capture->session, MESSAGE_DUMP, query, span_of(capture->name), reply,
                       &(struct error){0}) == STATUS_DONE;
}

static void print_summary(struct own_capture *capture, const struct options *options, FILE *view)
{
    struct reply with_code = {0};
    struct input input;
    struct error error;

    if (input_read(&input,
                   ask_for_code(capture, options, &with_code) ? &with_code : &capture->result,
                   &error) == STATUS_DONE) {
        file_ids_show(input.profile);
        hottest_print(view, input.profile);
        report_print_first(view, &input, options);
    } else {
        complain(0, "cannot show the profile: %s", error.text);
    }
    input_release(&input);
    reply_release(&with_code);
}

enum status own_capture_save_timeline(struct own_capture *capture, const struct options *options)
{
    struct query query = {.name = span_of(capture->name),
                          .pc_label_cap = options->query.pc_label_cap};
    struct reply reply = {0};
    struct error error;
    enum status status = options->timeline ? timeline_save(&capture->session, query,
                                                           options->timeline, NULL, &reply, &error)
                                           : STATUS_DONE;

    reply_release(&reply);
    return status == STATUS_DONE
               ? status
               : (enum status)complain((int)status, "no timeline was written: %s", error.text);
}

enum status own_capture_present(struct own_capture *capture, const struct options *options,
                                struct destination *destination, FILE *view)
{
    const struct buffer *file = &capture->result.profile;
    struct error write_error;
    int result = destination_write(destination, &capture->result, &write_error);

    print_summary(capture, options, view);
    /* A view that is saved apart from the messages carries the standing warning too. */
    if (view != stderr && !isatty(fileno(view)))
        lines_print_all(view, json_object_get(capture->result.document, "warnings"));

    fflush(view);

    if (result == 0) {
        complain(0, "wrote %s", destination->path);
    } else if (result < 0) {
        complain(0, "%s", write_error.text);
        rescue(file);
    }
    lines_print_health(stderr, capture->result.document);
    return result < 0 ? STATUS_FAILED : STATUS_DONE;
}

void own_capture_close(struct own_capture *capture)
{
    reply_release(&capture->result);
    session_close(&capture->session);
    private_daemon_stop(&capture->daemon);
    free(capture->socket);
}
