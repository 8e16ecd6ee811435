#include "daemon/serve/listener.h"

#include "protocol/base/memory.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int clear_path(const char *flag, const char *path, struct error *error)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, -EEXIST, "%s exists and is no socket; name another with %s", path,
                         flag);

    int fd = socket_connect(path);
    if (fd == -ECONNREFUSED) {
        unlink(path);
        return 0;
    }
    if (fd >= 0)
        close(fd);
    return error_set(error, -EADDRINUSE,
                     "another daemon has %s; stop it, or name another socket with %s", path, flag);
}

static int adopt(uv_pipe_t *pipe, int fd, uv_connection_cb on_connection, struct error *error)
{
    int listening = 0;
    int domain = 0;
    int type = 0;

    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof(int)});
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof(int)});
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(int)});
    if (listening && domain == AF_UNIX && type == SOCK_STREAM && uv_pipe_open(pipe, fd) == 0 &&
        uv_listen((uv_stream_t *)pipe, SOMAXCONN, on_connection) == 0)
        return 0;
    return error_set(error, -ENOTSOCK,
                     "descriptor %d from the service manager is no listening Unix stream socket; "
                     "give the socket unit ListenStream= with a path, and Accept=no",
                     fd);
}

int listener_open(uv_pipe_t *pipe, const struct endpoint *endpoint, uv_connection_cb on_connection,
                  struct error *error)
{
    const char *path = endpoint->path;

    if (endpoint->fd >= 0)
        return adopt(pipe, endpoint->fd, on_connection, error);
    if (!path)
        return 0;
    if (strlen(path) > SOCKET_PATH_MAX)
        return error_set(error, -ENAMETOOLONG,
                         "a socket's path can have at most %d bytes; name a shorter one than %s",
                         SOCKET_PATH_MAX, path);
    int result = clear_path(endpoint->flag, path, error);
    if (result < 0)
        return result;

    char *copy = must_strdup(path);
    mode_t mask = umask(0022);
    if (mkdir(dirname(copy), 0755) < 0 && errno != EEXIST)
        result = -errno;
    free(copy);

    umask(0777 & ~endpoint->mode);
    if (result == 0)
        result = uv_pipe_bind(pipe, path);
    umask(mask);
    if (result == 0)
        result = uv_listen((uv_stream_t *)pipe, SOMAXCONN, on_connection);
    if (result < 0)
        error_format(error, "cannot listen at %s: %s; name a place that you may write to with %s",
                     path, uv_strerror(result), endpoint->flag);
    return result;
}
