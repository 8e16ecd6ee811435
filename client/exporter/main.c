#include "client/exporter/http.h"
#include "client/exporter/listen.h"
#include "protocol/base/arguments.h"
#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TOKEN_MAX = 1024
};

struct command_line {
    char socket[PATH_MAX];
    const char *listen;
    char token[TOKEN_MAX + 1];
    bool help, version;
};

static const char help[] =
    "Usage: pcsamp-exporter [OPTION]...\n"
    "Serves what pcsampd's standing captures collect, to profile servers and Prometheus.\n\n"
    "      --socket PATH           the daemon's socket (default: $" ENV_SOCKET ")\n"
    "      --listen ADDRESS:PORT   where to serve HTTP (" LISTEN_DEFAULT ")\n"
    "      --token-file FILE       serve whoever sends this token, not just root and this user\n"
    "  -h, --help                  print this help\n"
    "  -V, --version               print the version\n";

static int read_token(const char *path, char token[static TOKEN_MAX + 1], struct error *error)
{
    char text[2 * TOKEN_MAX];
    struct stat status;

    if (access(path, R_OK) < 0 || stat(path, &status) < 0)
        return error_set(error, -EINVAL, "cannot read the token in %s: %s", path, strerror(errno));
    if (S_ISREG(status.st_mode) && (status.st_mode & S_IROTH))
        return error_set(error, -EINVAL,
                         "every user may read the token in %s; make a new one, with mode 640",
                         path);

    struct span found = span_tidy(file_read_start(text, sizeof(text), "%s", path));
    span_copy(found, token, TOKEN_MAX + 1);
    if (found.size == 0 || strcspn(token, " \t\r\n") != found.size)
        return error_set(
            error, -EINVAL,
            "%s must hold one word of at most %d bytes; make one with openssl rand -hex 32", path,
            TOKEN_MAX);
    return 0;
}

static int parse(struct command_line *given, int argc, char **argv, struct error *error)
{
    enum {
        SOCKET = 256,
        LISTEN,
        TOKEN_FILE
    };
    static const struct option known[] = {
        {"socket", required_argument, NULL, SOCKET},
        {"listen", required_argument, NULL, LISTEN},
        {"token-file", required_argument, NULL, TOKEN_FILE},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };

    socket_path_from_environment(given->socket, sizeof(given->socket));
    for (int id; (id = arguments_next(argc, argv, ":hV", known, error)) != -1;) {
        if (id == '?' ||
            (id == SOCKET &&
             arguments_path("--socket", given->socket, sizeof(given->socket), error) < 0) ||
            (id == TOKEN_FILE && read_token(optarg, given->token, error) < 0))
            return -EINVAL;
        given->listen = id == LISTEN ? optarg : given->listen;
        given->help |= id == 'h';
        given->version |= id == 'V';
    }
    return optind < argc
               ? error_set(error, -EINVAL, "\"%s\" is no option; see --help", argv[optind])
               : 0;
}

static int serve(const struct command_line *given, const struct listener *listener)
{
    struct scrapers scrapers = SCRAPERS_INITIALIZER;
    struct metrics metrics = {
        .lock = PTHREAD_MUTEX_INITIALIZER, .socket = given->socket, .began = clock_wall()};
    struct http http = {.socket = given->socket,
                        .token = given->token[0] ? given->token : NULL,
                        .scrapers = &scrapers,
                        .metrics = &metrics};
    struct error error;
    sigset_t ends;

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&ends);
    sigaddset(&ends, SIGTERM);
    sigaddset(&ends, SIGINT);
    sigprocmask(SIG_BLOCK, &ends, NULL);
    /* Jansson seeds its hash at first use, which two threads must not race for. */
    json_object_seed(0);
    if (http_start(&http, listener->fd, &error) < 0)
        return complain(STATUS_FAILED, "%s", error.text);
    metrics_tick(&metrics);
    complain(0, "listening on http://%s", listener->address);
    while (sigtimedwait(&ends, NULL, &(struct timespec){.tv_sec = 1}) < 0) {
        scrapers_expire(&scrapers, clock_monotonic());
        metrics_tick(&metrics);
    }
    http_stop(&http);
    scrapers_expire(&scrapers, INT64_MAX);
    metrics_release(&metrics);
    return STATUS_DONE;
}

int main(int argc, char **argv)
{
    struct command_line given = {.listen = LISTEN_DEFAULT};
    struct listener listener;
    struct error error;

    if (parse(&given, argc, argv, &error) < 0)
        return complain(STATUS_REFUSED, "%s", error.text);
    if (given.help || given.version)
        return fputs(given.help ? help : "pcsamp-exporter " PCSAMP_VERSION "\n", stdout) < 0;

    int result = listener_open(&listener, given.listen, given.token[0] != '\0', &error);
    if (result < 0)
        return complain(result == -EINVAL ? STATUS_REFUSED : STATUS_FAILED, "%s", error.text);
    return serve(&given, &listener);
}
