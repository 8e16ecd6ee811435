#include "daemon/ingest/identity.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct span read_proc(pid_t pid, const char *file, char *text, size_t capacity)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity);
    if (fd >= 0)
        close(fd);
    return (struct span){text, size > 0 ? (size_t)size : 0};
}

/* A process in a container claims its innermost pid; a forwarder has a pid of its own. */
static bool peer_is_the_process(pid_t peer, uint32_t claimed)
{
    char text[8192];
    struct span status = read_proc(peer, "status", text, sizeof(text));
    uint64_t innermost = (uint64_t)peer;

    while (status.size > 0) {
        struct span line = span_split(&status, "\n");
        if (!span_equals(span_split(&line, ":"), "NSpid"))
            continue;
        while (line.size > 0)
            span_number(span_split(&line, "\t"), 1, UINT32_MAX, &innermost);
    }
    return peer > 0 && innermost == claimed;
}

static bool consists_of(struct span text, const char *allowed)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!strchr(allowed, text.data[i]))
            return false;
    }
    return true;
}

/* The systemd driver writes the uid's dashes as underscores. */
static void read_pod(struct identity *identity, struct span directory)
{
    const size_t size = sizeof(identity->pod) - 1;

    for (size_t i = 0; i + 3 + size <= directory.size; i++) {
        struct span uid = {directory.data + i + 3, size};

        if (memcmp(directory.data + i, "pod", 3) != 0 || !consists_of(uid, "0123456789abcdef-_"))
            continue;
        span_copy(uid, identity->pod, sizeof(identity->pod));
        for (char *dash = identity->pod; (dash = strchr(dash, '_'));)
            *dash = '-';
    }
}

void identity_read_cgroup(struct identity *identity, struct span cgroup)
{
    while (cgroup.size > 0) {
        struct span directory = span_split(&cgroup, "/\n");

        read_pod(identity, directory);
        while (directory.size > 0) {
            struct span word = span_split(&directory, "-.:");
            if (word.size == sizeof(identity->container) - 1 &&
                consists_of(word, "0123456789abcdef"))
                span_copy(word, identity->container, sizeof(identity->container));
        }
    }
}

static void copy_claim(char *out, size_t capacity, struct span claim)
{
    text_escape_into(out, capacity, claim.size ? claim : span_of("unknown"));
}

void identity_establish(struct identity *identity, const struct ucred *peer,
                        const struct hello *hello)
{
    char text[8192];

    *identity = (struct identity){.uid = peer->uid, .pid = hello->pid};
    copy_claim(identity->comm, sizeof(identity->comm), hello->comm);
    copy_claim(identity->host, sizeof(identity->host), hello->host);
    copy_claim(identity->release, sizeof(identity->release), hello->release);
    if (peer_is_the_process(peer->pid, hello->pid)) {
        identity->pid = (uint32_t)peer->pid;
        identity_read_cgroup(identity, read_proc(peer->pid, "cgroup", text, sizeof(text)));
    }
    snprintf(identity->shown, sizeof(identity->shown), "%s[%u]", identity->comm, identity->pid);
}
