#include "daemon/serve/listener.h"

#include "protocol/base/memory.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int clear_path(const char *path, struct error *error)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, -EEXIST, "%s exists and is no socket; name another with --socket",
                         path);

    int fd = socket_connect(path);
    if (fd == -ECONNREFUSED) {
        unlink(path);
        return 0;
    }
    if (fd >= 0)
        close(fd);
    return error_set(error, -EADDRINUSE,
                     "another daemon has %s; stop it, or name another socket with --socket", path);
}

int listener_open(uv_pipe_t *pipe, const char *path, uv_connection_cb on_connection,
                  struct error *error)
{
    if (strlen(path) > SOCKET_PATH_MOST)
        return error_set(error, -ENAMETOOLONG,
                         "a socket's path can have at most %d bytes; name a shorter one than %s",
                         SOCKET_PATH_MOST, path);
    int result = clear_path(path, error);
    if (result < 0)
        return result;

    char *copy = must_strdup(path);
    if (mkdir(dirname(copy), 0755) < 0 && errno != EEXIST)
        result = -errno;
    free(copy);

    mode_t mask = umask(0177);
    if (result == 0)
        result = uv_pipe_bind(pipe, path);
    umask(mask);
    if (result == 0)
        result = uv_listen((uv_stream_t *)pipe, SOMAXCONN, on_connection);
    if (result < 0)
        error_format(error,
                     "cannot listen at %s: %s; name a place that you may write to with "
                     "--socket",
                     path, uv_strerror(result));
    return result;
}
