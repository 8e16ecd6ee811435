/* cubin add: uploads a cubin that the daemon lacks, so that samples get their lines. */
#include "client/commands/commands.h"
#include "client/remote/gather.h"
#include "protocol/base/arguments.h"
#include "protocol/base/memory.h"
#include "protocol/wire/writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct upload {
    const char *path;
    struct buffer messages;
};

static enum status too_large(struct error *error)
{
    return error_set(error, STATUS_REFUSED,
                     "a cubin can have at most %d MiB; extract the one that "
                     "is missing with cuobjdump -xelf",
                     LIMIT_CUBIN >> 20);
}

static enum status pack_file(FILE *file, struct buffer *messages, struct error *error)
{
    struct stat status;
    size_t total = 0;
    size_t size;

    if (fstat(fileno(file), &status) == 0 && status.st_size > LIMIT_CUBIN)
        return too_large(error);

    char *chunk = must_calloc(LIMIT_CHUNK, 1);
    while (total <= LIMIT_CUBIN && (size = fread(chunk, 1, LIMIT_CHUNK, file)) > 0) {
        struct writer writer = writer_begin(messages, MESSAGE_UPLOAD, 1);

        writer_bytes(&writer, chunk, size);
        if (writer_end(&writer) < 0)
            memory_exhausted();
        total += size;
    }
    free(chunk);
    if (ferror(file))
        return error_set(error, STATUS_FAILED, "%s", strerror(errno));

    struct writer writer = writer_begin(messages, MESSAGE_CUBIN_ADD, 0);
    writer_end(&writer);
    return total > LIMIT_CUBIN ? too_large(error) : STATUS_DONE;
}

static enum status ask(struct session *session, const void *argument, struct reply *reply,
                       struct error *error)
{
    const struct upload *upload = argument;
    struct buffer messages = {0};
    struct error cause;

    buffer_append(&messages, upload->messages.data, upload->messages.size);
    if (messages.failed)
        memory_exhausted();

    enum status status = session_call(session, &messages, reply, &cause);
    if (status != STATUS_DONE)
        error_format(error, "%s was not added: %s", upload->path, cause.text);
    return status;
}

static void show(void *context, const char *host, const json_t *document)
{
    const struct upload *upload = context;
    long long gained = json_number(document, "processes");
    struct error place;

    error_format(&place, "%s%s", host ? host : "", host ? ": " : "");
    if (gained > 0)
        complain(0, "%sadded %s for %lld %s; dump again to use it", place.text, upload->path,
                 gained, gained == 1 ? "process" : "processes");
    else
        complain(0, "%sthe samples of %s have their cubin already", place.text, upload->path);
}

int command_cubin(struct options *options)
{
    struct upload upload = {.path = options->operands[1]};
    struct error error;

    if (strcmp(options->operands[0], "add") != 0)
        return complain(STATUS_REFUSED, "usage: pcsampctl cubin add FILE");

    FILE *file = fopen(upload.path, "rbe");
    if (!file)
        return complain(STATUS_FAILED, "cannot read %s: %s", upload.path, strerror(errno));

    enum status status = pack_file(file, &upload.messages, &error);
    fclose(file);
    if (status == STATUS_DONE)
        status = gather_each(options, (struct question){ask, &upload}, show, &upload);
    else
        complain(0, "%s was not added: %s", upload.path, error.text);
    buffer_release(&upload.messages);
    return (int)status;
}
