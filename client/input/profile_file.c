#include "client/input/profile_file.h"

#include "protocol/base/memory.h"
#include "protocol/profile/pprof.h"

#include <errno.h>
#include <fcntl.h>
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
    if (fstat(fd, &status) == 0 && status.st_size > PPROF_BYTES_MAX)
        return too_large(error);
    if (isatty(fd))
        return error_set(error, -EINVAL, "it is a terminal; pipe a profile in, or name a file");
    while (bytes->size <= PPROF_BYTES_MAX) {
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

int profile_file_read(const char *path, struct buffer *bytes, struct error *error)
{
    int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : dup(STDIN_FILENO);

    if (fd < 0)
        return error_set(
            error, -EIO, "%s; %s", strerror(errno),
            errno == EACCES
                ? "ask its owner for access"
                : "name a file from pcsampctl run or dump (a view takes a capture with --capture)");

    int result = read_all(fd, bytes, error);
    close(fd);
    return result;
}
