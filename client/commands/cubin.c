#include "client/commands/commands.h"
#include "client/commands/exchange.h"
#include "protocol/base/arguments.h"
#include "protocol/base/memory.h"
#include "protocol/wire/writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

static enum status add(struct exchange *exchange)
{
    const char *path = exchange->options->operands[1];
    struct error *error = &exchange->error;
    struct buffer messages = {0};
    FILE *file = fopen(path, "rbe");

    if (!file)
        return error_set(error, STATUS_FAILED, "cannot read %s: %s", path, strerror(errno));
    enum status status = pack_file(file, &messages, error);
    fclose(file);
    if (status == STATUS_DONE)
        status = session_call(&exchange->session, &messages, &exchange->reply, error);
    buffer_release(&messages);
    if (status != STATUS_DONE)
        return error_set(error, status, "%s was not added: %s", path, error->text);

    long long gained = json_number(exchange->reply.document, "processes");
    if (gained > 0)
        complain(0, "added %s for %lld %s; dump again to use it", path, gained,
                 gained == 1 ? "process" : "processes");
    else
        complain(0, "the samples of %s have their cubin already", path);
    return STATUS_DONE;
}

int command_cubin(struct options *options)
{
    if (strcmp(options->operands[0], "add") != 0)
        return complain(STATUS_REFUSED, "usage: pcsampctl cubin add FILE");
    return exchange_run(options, add);
}
