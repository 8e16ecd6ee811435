#include "daemon/ingest/identity.h"

#include "protocol/base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A process in a container claims its innermost pid; a forwarder has a pid of its own. */
static bool peer_is_the_process(pid_t peer, uint32_t claimed)
{
    char text[8192];
    struct span pids =
        file_field(file_read_start(text, sizeof(text), "/proc/%d/status", peer), "NSpid");
    uint64_t innermost = (uint64_t)peer;

    while (pids.size > 0)
        span_number(span_split(&pids, "\t"), 1, UINT32_MAX, &innermost);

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

    *identity = (struct identity){.uid = peer->uid, .pid = hello->pid};
    copy_claim(identity->comm, sizeof(identity->comm), hello->comm);
    copy_claim(identity->host, sizeof(identity->host), hello->host);
    copy_claim(identity->release, sizeof(identity->release), hello->release);
    if (peer_is_the_process(peer->pid, hello->pid)) {
        identity->pid = (uint32_t)peer->pid;
        identity->local = true;
        identity_read_cgroup(identity,
                             file_read_start(identity->cgroups, sizeof(identity->cgroups) - 1,
                                             "/proc/%d/cgroup", peer->pid));
    }
    snprintf(identity->shown, sizeof(identity->shown), "%s[%u]", identity->comm, identity->pid);
}

bool identity_is_gone(const struct identity *identity)
{
    char text[8192];

    if (!identity->local)
        return false;
    /* A zombie has closed its files once it is the last of its threads. */
    struct span status = file_read_start(text, sizeof(text), "/proc/%u/status", identity->pid);
    struct span state = file_field(status, "State");
    return state.size == 0 ||
           (state.data[0] == 'Z' && span_equals(file_field(status, "Threads"), "1"));
}
