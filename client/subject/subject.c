#include "client/subject/subject.h"

#include "client/session/session.h"
#include "client/subject/filter.h"
#include "protocol/base/memory.h"
#include "protocol/profile/pprof.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_STEP = 64 << 10
};

static int too_large(struct error *error)
{
    return error_set(
        error, -E2BIG,
        "it is larger than 1 GiB, which no profile is; name a file from pcsampctl run or dump");
}

/* Stops early at what cannot be a profile, which may have no end. */
static int read_all(int fd, struct buffer *bytes, struct error *error)
{
    struct stat status;
    bool inspected = false;

    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        return error_set(error, -EISDIR,
                         "it is a directory; name a profile in it, such as gpu.pb.gz");
    if (fstat(fd, &status) == 0 && status.st_size > PPROF_BYTES_MOST)
        return too_large(error);
    if (isatty(fd))
        return error_set(error, -EINVAL, "it is a terminal; pipe a profile in, or name a file");
    while (bytes->size <= PPROF_BYTES_MOST) {
        uint8_t *room = buffer_reserve(bytes, READ_STEP);

        if (!room)
            memory_exhausted();

        ssize_t size = read(fd, room, READ_STEP);
        if (size < 0 && errno != EINTR)
            return error_set(error, -EIO, "%s; copy or dump it again", strerror(errno));
        if (size == 0)
            return 0;
        bytes->size += size > 0 ? (size_t)size : 0;
        if (!inspected && bytes->size >= READ_STEP && !pprof_may_begin(bytes->data, bytes->size))
            return 0;
        inspected = bytes->size >= READ_STEP;
    }
    return too_large(error);
}

static int read_file(const char *path, struct buffer *bytes, struct error *error)
{
    int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : dup(STDIN_FILENO);

    if (fd < 0)
        return error_set(error, -EIO, "%s; %s", strerror(errno),
                         errno == EACCES ? "ask its owner for access"
                                         : "name a file from pcsampctl run or dump");

    int result = read_all(fd, bytes, error);
    close(fd);
    return result;
}

static enum status fetch(const struct options *options, struct reply *reply, struct error *error)
{
    struct session session;
    struct error cause;
    enum status status = STATUS_FAILED;

    if (session_open(&session, options->socket, SESSION_PATIENCE_MS, &cause) == 0)
        status = session_ask(&session, MESSAGE_DUMP, options->query,
                             span_tidy(span_of(options->view.capture)), reply, &cause);
    session_close(&session);
    if (status != STATUS_DONE)
        error_format(error, "%s. For a saved profile, name its file, such as gpu.pb.gz",
                     cause.text);
    return status;
}

static char *name_of(const char *path, const json_t *health)
{
    struct buffer name = {0};

    if (!path)
        buffer_printf(&name, "capture ");
    text_escape(&name, span_of(!path               ? json_text(health, "capture")
                               : strcmp(path, "-") ? path
                                                   : "standard input"));
    return must_buffer_string(&name);
}

static void narrow(struct subject *subject, const struct view_options *options)
{
    char *filter = filter_describe(options);
    size_t before = subject->profile->sample_count;

    if (!filter)
        return;
    filter_apply(subject->profile, options);
    subject->filtered_out = before - subject->profile->sample_count;
    preamble_add(&subject->preamble, REMARK_SETTING, "filter: %s; shares are of what it keeps",
                 filter);
    free(filter);
}

enum status subject_load(struct subject *subject, const char *path, const struct options *options,
                         struct error *error)
{
    struct reply reply = {0};
    struct error cause;

    *subject = (struct subject){0};
    if (path && options->view.capture)
        return error_set(error, STATUS_REFUSED, "name a file or --capture, not both");
    if (path && (options->query.since || options->query.until))
        return error_set(error, STATUS_REFUSED,
                         "a saved profile has no times; give --since and --until to dump");

    enum status status = path ? STATUS_DONE : fetch(options, &reply, error);
    if (status == STATUS_DONE) {
        subject->name = name_of(path, reply.document);
        if (!path || read_file(path, &reply.profile, &cause) == 0)
            subject->profile = pprof_read(&reply.profile, &cause);
        if (!subject->profile)
            status =
                error_set(error, STATUS_FAILED, "cannot read %s: %s", subject->name, cause.text);
    }
    reply_release(&reply);
    if (status != STATUS_DONE)
        return status;
    preamble_build(&subject->preamble, subject->profile);
    narrow(subject, &options->view);
    return STATUS_DONE;
}

void subject_release(struct subject *subject)
{
    preamble_release(&subject->preamble);
    profile_destroy(subject->profile);
    free(subject->name);
}
