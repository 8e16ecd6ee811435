#include "client/exporter/listen.h"

#include "protocol/base/text.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>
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
}

static bool is_loopback(const struct addrinfo *address)
{
    char host[HOST_SIZE] = "";

    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), NULL, 0, NI_NUMERICHOST);
    return text_begins(host, "127.") || !strcmp(host, "::1");
}

int listener_open(struct listener *listener, const char *text, bool has_token, struct error *error)
{
    struct addrinfo *found;
    int result = resolve(text, &found, error);

    if (result < 0)
        return result;

    /* IPv4 first, since that is what clients take localhost for. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_next && chosen->ai_family != AF_INET)
        chosen = chosen->ai_next;
    if (!has_token && !is_loopback(chosen)) {
        freeaddrinfo(found);
        return error_set(error, -EINVAL,
                         "--listen %s would show the profiles to the network; add --token-file",
                         text);
    }
    listener->fd = bind_to(chosen);
    freeaddrinfo(found);
    if (listener->fd < 0)
        return error_set(error, -EIO,
                         "cannot listen on %s: %s; name another address or port with --listen",
                         text, strerror(-listener->fd));
    describe(listener);
    return 0;
}

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void copy_endpoint(const union endpoint *from, __be32 address[static 4], __be16 *port)
{
    if (from->any.sa_family == AF_INET) {
        address[0] = from->v4.sin_addr.s_addr;
        *port = from->v4.sin_port;
    } else {
        memcpy(address, &from->v6.sin6_addr, sizeof(from->v6.sin6_addr));
        *port = from->v6.sin6_port;
    }
}

/* See sock_diag(7). The kernel has queued its answer by the time that send() returns. */
static int look_up_socket(const struct inet_diag_req_v2 *wanted, struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof(request),
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 *wanted};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (fd < 0)
        return -errno;

    bool answered = send(fd, &request, sizeof(request), 0) == sizeof(request) &&
                    recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer) &&
                    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    *found = answer.body;
    return answered ? 0 : -ENOENT;
}

int listener_peer_uid(int connection, uid_t *uid)
{
    struct inet_diag_req_v2 wanted = {
        .sdiag_protocol = IPPROTO_TCP,
        .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
    };
    union endpoint near = {0};
    union endpoint far = {0};
    struct inet_diag_msg found = {0};

    if (getsockname(connection, &near.any, &(socklen_t){sizeof(near)}) < 0 ||
        getpeername(connection, &far.any, &(socklen_t){sizeof(far)}) < 0)
        return -ENOTCONN;
    wanted.sdiag_family = (uint8_t)far.any.sa_family;
    copy_endpoint(&far, wanted.id.idiag_src, &wanted.id.idiag_sport);
    copy_endpoint(&near, wanted.id.idiag_dst, &wanted.id.idiag_dport);

    /* A closed socket reads as root's, and with no match the kernel may give a listener. */
    if (look_up_socket(&wanted, &found) < 0 || found.idiag_inode == 0 ||
        found.idiag_state == TCP_LISTEN)
        return -ENOENT;
    *uid = found.idiag_uid;
    return 0;
}
