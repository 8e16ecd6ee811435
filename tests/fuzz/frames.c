/*
 * The input as what several peers send to the daemon. It is pieces: a byte that picks the peer and
 * what to do, a byte for the length, and that many bytes. It counts as accepted if nobody is
 * refused.
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig.h"

#include <sys/un.h>
#include <unistd.h>

enum {
    PEERS = 4,
    HANG_UP = 1 << 6, /* afterwards */
    RAW = 1 << 7,     /* otherwise the bytes get a frame's prefix */
};

struct peers {
    struct sockaddr_un address;
    socklen_t address_size;
    int fds[PEERS];
};

/* At an abstract address that the kernel picks. */
static int listen_anywhere(struct peers *peers)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    *peers = (struct peers){{.sun_family = AF_UNIX}, sizeof(peers->address), {-1, -1, -1, -1}};
    REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&peers->address, sizeof(sa_family_t)) == 0);
    REQUIRE(listen(fd, PEERS) == 0);
    REQUIRE(getsockname(fd, (struct sockaddr *)&peers->address, &peers->address_size) == 0);
    return fd;
}

static void hang_up(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void play(struct peers *peers, uint8_t action, const uint8_t *bytes, uint8_t size)
{
    int *fd = &peers->fds[action % PEERS];

    if (*fd < 0) {
        *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        REQUIRE(*fd >= 0);
        REQUIRE(connect(*fd, (struct sockaddr *)&peers->address, peers->address_size) == 0);
    }
    if (!(action & RAW))
        send(*fd, (uint8_t[FRAME_PREFIX]){0, 0, 0, size}, FRAME_PREFIX, MSG_NOSIGNAL);
    send(*fd, bytes, size, MSG_NOSIGNAL);
    if (action & HANG_UP)
        hang_up(fd);
}

bool fuzz_decode(const uint8_t *bytes, size_t size)
{
    struct peers peers;
    struct rig rig;

    REQUIRE(rig_open(
        &rig, "[limits]\nmax-user-memory = 64M\n[capture always]\nacknowledge-perturbation = yes",
        listen_anywhere(&peers), NULL));
    for (size_t at = 0; at + 2 <= size && at + 2 + bytes[at + 1] <= size;
         at += 2U + bytes[at + 1]) {
        play(&peers, bytes[at], &bytes[at + 2], bytes[at + 1]);
        rig_turn(&rig);
    }
    rig_report(&rig);

    bool accepted = rig.server.quota.refusal_count == 0;
    for (size_t i = 0; i < PEERS; i++)
        hang_up(&peers.fds[i]);
    rig_turn(&rig);
    rig_close(&rig);
    return accepted;
}
