#include "client/remote/tunnel.h"

#include "client/session/scratch.h"
#include "client/session/session.h"
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ARGUMENTS_MAX = 24,
    LOOK_EVERY_MS = 10,
    SAID_SIZE = 400,
    ATTEMPTS_MAX = 8,
    RETRY_MS = 250,
};

/* All else is left to the user's configuration. */
static void build_command(const char *command[static ARGUMENTS_MAX], const struct host *host,
                          const char *forward, enum supervisor_mode mode, const char *action)
{
    const char *const common[] = {
        "ssh", action, "-T", "-L", forward,
        /* It may use a shared connection, but must not become one that outlives this program. */
        "-oControlMaster=no",
        /* The configuration's own forwards are often taken by an open session. */
        "-oExitOnForwardFailure=no", "-oClearAllForwardings=no", "-oRemoteCommand=none",
        /* Before OpenSSH 8.7 there is no such option. */
        "-oIgnoreUnknown=*", "-oForkAfterAuthentication=no"};
    size_t count = COUNT_OF(common);

    memcpy(command, common, sizeof(common));
    if (mode == SUPERVISOR_BATCH)
        command[count++] = "-oBatchMode=yes";
    if (host->port[0]) {
        command[count++] = "-p";
        command[count++] = host->port;
    }
    command[count++] = "--";
    command[count++] = host->destination;
    command[count] = NULL;
}

static int start_ssh(struct tunnel *tunnel, const struct host *host, const char *socket,
                     enum supervisor_mode mode, struct error *error)
{
    char *directory = scratch_make();
    const char *command[ARGUMENTS_MAX];
    const char *describe[ARGUMENTS_MAX];

    if (!directory)
        return error_set(error, -EIO,
                         "cannot make a directory for the forwarded socket; set TMPDIR to a short, "
                         "writable one");
    tunnel->socket = must_asprintf("%s" SCRATCH_SOCKET, directory);
    tunnel->log = memfd_create("ssh", MFD_CLOEXEC);

    char *forward = must_asprintf("%s:%s", tunnel->socket, socket);
    build_command(command, host, forward, mode, "-N");
    build_command(describe, host, forward, mode, "-G");

    int result =
        tunnel->log < 0
            ? -errno
            : supervisor_start(&tunnel->supervisor,
                               &(struct supervisor_plan){mode, command, describe, forward,
                                                         directory, tunnel->socket, tunnel->log});
    if (result < 0) {
        rmdir(directory);
        error_format(error, "cannot start ssh: %s; lower --parallel", strerror(-result));
    }
    free(forward);
    free(directory);
    return result;
}

/* ssh's last line, in parentheses after a blank; or nothing. */
static const char *last_log_line(const struct tunnel *tunnel, char out[static SAID_SIZE])
{
    char tail[4 * SAID_SIZE];
    struct stat status;
    struct span last = {0};
    off_t from = fstat(tunnel->log, &status) == 0 && status.st_size > (off_t)sizeof(tail)
                     ? status.st_size - (off_t)sizeof(tail)
                     : 0;
    ssize_t size = pread(tunnel->log, tail, sizeof(tail), from);

    for (struct span rest = {tail, size > 0 ? (size_t)size : 0}; rest.size > 0;) {
        struct span line = span_tidy(span_split(&rest, "\n"));

        if (line.size > 0 &&
            (line.size < strlen("debug") || memcmp(line.data, "debug", strlen("debug")) != 0))
            last = line;
    }
    out[0] = '\0';
    if (last.size > 0)
        snprintf(out, SAID_SIZE, " (%.*s)",
                 (int)(last.size < SAID_SIZE - 4 ? last.size : SAID_SIZE - 4), last.data);
    return out;
}

/* ssh binds the socket once it has logged in. */
static int await_socket(const struct tunnel *tunnel, const struct host *host,
                        enum supervisor_mode mode, int64_t deadline, struct error *error)
{
    struct pollfd lifeline = {.fd = tunnel->supervisor.lifeline, .events = POLLIN};
    unsigned char status = 1;
    char said[SAID_SIZE];
    bool ended = false;

    while (!ended && access(tunnel->socket, F_OK) < 0) {
        if (clock_monotonic() >= deadline)
            return error_set(error, -ETIMEDOUT,
                             "ssh has not logged in in time%s; check the host, or raise --timeout",
                             last_log_line(tunnel, said));
        ended = poll(&lifeline, 1, LOOK_EVERY_MS) > 0;
    }
    /* ssh also exits, with status 0, when it has handed the forward to a shared connection. */
    if (!ended ||
        (read(lifeline.fd, &status, 1) == 1 && status == 0 && access(tunnel->socket, F_OK) == 0))
        return 0;
    if (status == SUPERVISOR_NO_SSH && !last_log_line(tunnel, said)[0])
        return error_set(error, -ENOENT,
                         "cannot run ssh; install OpenSSH's client, or forward the socket yourself "
                         "and name it with --socket");
    if (strstr(last_log_line(tunnel, said), "Connection closed by") ||
        strstr(said, "Connection reset by"))
        return error_set(error, -ECONNRESET,
                         "ssh was turned away%s; check the host's sshd, and through a jump host "
                         "lower --parallel",
                         said);
    return error_set(error, -EHOSTUNREACH, "ssh failed%s; check that ssh %s%s%s%s works%s",
                     last_log_line(tunnel, said), host->port[0] ? "-p " : "", host->port,
                     host->port[0] ? " " : "", host->destination,
                     mode == SUPERVISOR_BATCH ? " without asking anything" : "");
}

static int probe(const struct tunnel *tunnel, const char *socket, int64_t deadline,
                 struct error *error)
{
    char said[SAID_SIZE];
    int result;

    /* A connection is refused between ssh's bind() and its listen(). */
    do {
        struct session session;

        result =
            session_open(&session, tunnel->socket, clock_milliseconds_until(deadline) + 1, error);
        session_close(&session);
    } while (result == -ECONNREFUSED && clock_monotonic() < deadline &&
             poll(&(struct pollfd){.fd = tunnel->supervisor.lifeline, .events = POLLIN}, 1,
                  LOOK_EVERY_MS) == 0);
    if (result != -EPIPE && result != -ECONNREFUSED)
        return result;
    return error_set(error, result,
                     "ssh has logged in, but no daemon answers at %s there%s; start pcsampd, or "
                     "name its socket as HOST:/PATH, and check that sshd has "
                     "AllowStreamLocalForwarding and AllowTcpForwarding on",
                     socket, last_log_line(tunnel, said));
}

int tunnel_open(struct tunnel *tunnel, const struct host *host, const char *socket,
                enum supervisor_mode mode, int limit_ms, struct error *error)
{
    int64_t deadline = clock_monotonic() + limit_ms * MILLISECOND;

    *tunnel = (struct tunnel){.log = -1};
    socket = host->socket ? host->socket : socket;
    if (!host->destination) {
        tunnel->socket = must_strdup(socket);
        return 0;
    }

    int result = start_ssh(tunnel, host, socket, mode, error);
    /* sshd drops logins when more than a few are under way, as at a jump host. */
    for (int attempt = 1;
         result == 0 && (result = await_socket(tunnel, host, mode, deadline, error)) == -ECONNRESET;
         attempt++) {
        int pause_ms = attempt * (int)(RETRY_MS + clock_monotonic() / MICROSECOND % RETRY_MS);

        if (mode != SUPERVISOR_BATCH || attempt == ATTEMPTS_MAX ||
            pause_ms >= clock_milliseconds_until(deadline))
            break;
        tunnel_close(tunnel);
        poll(NULL, 0, pause_ms);
        result = start_ssh(tunnel, host, socket, mode, error);
    }
    return result == 0 ? probe(tunnel, socket, deadline, error) : result;
}

void tunnel_close(struct tunnel *tunnel)
{
    supervisor_stop(&tunnel->supervisor);
    if (tunnel->log >= 0)
        close(tunnel->log);
    free(tunnel->socket);
    *tunnel = (struct tunnel){.log = -1};
}
