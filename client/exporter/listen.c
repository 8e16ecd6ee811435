#include "client/exporter/listen.h"

#include "protocol/base/text.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    HOST_SIZE = 96,
    PORT_SIZE = 8,
};

static int resolve(const char *given, struct addrinfo **found, struct error *error)
{
    char text[HOST_SIZE + PORT_SIZE];
    char port[PORT_SIZE];
    uint64_t number;

    span_copy(span_tidy(span_of(given)), text, sizeof(text));

    char *colon = strrchr(text, ':');
    const char *host = !colon ? "127.0.0.1" : colon == text ? "0.0.0.0" : text;
    if (!span_number(span_of(colon ? colon + 1 : text), 0, UINT16_MAX, &number))
        return error_set(error, -EINVAL,
                         "--listen takes ADDRESS:PORT, as in " LISTEN_DEFAULT ", not \"%s\"",
                         given);
    snprintf(port, sizeof(port), "%u", (uint16_t)number);
    if (colon)
        *colon = '\0';
    if (colon && text[0] == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        host++;
    }

    int result = getaddrinfo(
        host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV},
        found);
    if (result != 0)
        return error_set(
            error, -EINVAL,
            "--listen: \"%s\" is no address of this machine (%s); write one as in " LISTEN_DEFAULT,
            host, gai_strerror(result));
    return 0;
}

static int bind_to(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;

    int result = -errno;
    close(fd);
    return result;
}

static void describe(struct listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    char host[HOST_SIZE] = "";
    char port[PORT_SIZE] = "";

    getsockname(listener->fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->address, sizeof(listener->address),
             bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    listener->loopback = text_begins(host, "127.") || !strcmp(host, "::1");
}

int listener_open(struct listener *listener, const char *text, struct error *error)
{
    struct addrinfo *found;
    int result = resolve(text, &found, error);

    if (result < 0)
        return result;

    /* IPv4 first, since that is what clients take localhost for. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_next && chosen->ai_family != AF_INET)
        chosen = chosen->ai_next;
    listener->fd = bind_to(chosen);
    freeaddrinfo(found);
    if (listener->fd < 0)
        return error_set(error, -EIO,
                         "cannot listen on %s: %s; name another address or port with --listen",
                         text, strerror(-listener->fd));
    describe(listener);
    return 0;
}
