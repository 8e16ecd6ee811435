#include "protocol/settings/selector.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

bool selector_is_empty(const struct selector *selector)
{
    return selector->pid_count == 0 && !selector->by_uid && !selector->comm[0] &&
           !selector->cgroup[0];
}

static bool has_pid(const struct selector *selector, uint32_t pid)
{
    for (size_t i = 0; i < selector->pid_count; i++) {
        if (selector->pids[i] == pid)
            return true;
    }
    return false;
}

/* People write a cgroup with or without its mount, and with or without slashes at its ends. */
static void copy_relative(struct span cgroup, char path[static PATH_MAX])
{
    static const char mount[] = "/sys/fs/cgroup";
    size_t skip = cgroup.size >= strlen(mount) && !memcmp(cgroup.data, mount, strlen(mount))
                      ? strlen(mount)
                      : 0;

    while (skip < cgroup.size && cgroup.data[skip] == '/')
        skip++;
    while (cgroup.size > skip && cgroup.data[cgroup.size - 1] == '/')
        cgroup.size--;
    span_copy((struct span){cgroup.data + skip, cgroup.size - skip}, path, PATH_MAX);
}

static bool is_in_cgroup(const char *as_typed, struct span cgroups)
{
    char glob[PATH_MAX];
    char path[PATH_MAX];

    copy_relative(span_of(as_typed), glob);

    while (cgroups.size > 0) {
        struct span line = span_split(&cgroups, "\n");

        span_split(&line, ":");
        span_split(&line, ":");
        copy_relative(line, path);
        if (!glob[0] || fnmatch(glob, path, FNM_LEADING_DIR) == 0)

            return true;
    }
    return false;
}

/* The kernel keeps 15 bytes of a command's name, and people type all of it. */
static bool is_named(const char *glob, const char *comm)
{
    enum {
        COMM_MAX = 15
    };

    return fnmatch(glob, comm, 0) == 0 ||
           (strlen(comm) == COMM_MAX && !strncmp(glob, comm, COMM_MAX));
}

bool selector_matches(const struct selector *selector, uint32_t pid, uint32_t uid, const char *comm,
                      const char *cgroups)
{
    return (selector->pid_count == 0 || has_pid(selector, pid)) &&
           (!selector->by_uid || selector->uid == uid) &&
           (!selector->comm[0] || is_named(selector->comm, comm)) &&
           (!selector->cgroup[0] || is_in_cgroup(selector->cgroup, span_of(cgroups)));
}

void selector_write(struct writer *writer, const struct selector *selector)
{
    writer_array(writer, selector->pid_count);
    for (size_t i = 0; i < selector->pid_count; i++)
        writer_uint(writer, selector->pids[i]);
    writer_int(writer, selector->by_uid ? (int64_t)selector->uid : -1);
    writer_text(writer, span_of(selector->comm));
    writer_text(writer, span_of(selector->cgroup));
}

void selector_read(struct reader *reader, struct selector *selector)
{
    size_t count = reader_array(reader);

    reader->failed |= count > SELECTOR_PIDS_MAX;
    selector->pid_count = reader->failed ? 0 : count;
    for (size_t i = 0; i < selector->pid_count; i++)
        selector->pids[i] = (uint32_t)reader_uint(reader, UINT32_MAX);
    int64_t uid = reader_int(reader);
    reader->failed |= uid > UINT32_MAX;
    selector->by_uid = uid >= 0;
    selector->uid = (uint32_t)uid;
    span_copy(reader_text(reader, SELECTOR_GLOB_SIZE - 1), selector->comm, SELECTOR_GLOB_SIZE);
    span_copy(reader_text(reader, SELECTOR_GLOB_SIZE - 1), selector->cgroup, SELECTOR_GLOB_SIZE);
}
