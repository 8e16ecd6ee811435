#include "inject/control/cgroup_memory.h"

#include "protocol/base/file.h"

struct layout {
    const char *mount;
    const char *limit;
    const char *usage;
    const char *cache[2]; /* in memory.stat; the kernel takes these back before it kills */
};

static const struct layout unified = {
    "/sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file", "active_file"}};
static const struct layout legacy = {"/sys/fs/cgroup/memory",
                                     "memory.limit_in_bytes",
                                     "memory.usage_in_bytes",
                                     {"total_inactive_file", "total_active_file"}};

static uint64_t number_or(struct span text, uint64_t otherwise)
{
    uint64_t number;

    return span_number(text, 0, UINT64_MAX, &number) ? number : otherwise;
}

static uint64_t room_in(const struct layout *layout, struct span group)
{
    char text[8192];
#define READ(name)                                                                               \
    file_read_start(text, sizeof(text), "%s%.*s/%s", layout->mount, (int)group.size, group.data, \
                    name)
    uint64_t limit = number_or(READ(layout->limit), UINT64_MAX);
    if (limit == UINT64_MAX)
        return limit;
    uint64_t used = number_or(READ(layout->usage), 0);
    struct span statistics = READ("memory.stat");
#undef READ
    uint64_t cache = number_or(file_field(statistics, layout->cache[0]), 0) +
                     number_or(file_field(statistics, layout->cache[1]), 0);

    used = used > cache ? used - cache : 0;
    return limit > used ? limit - used : 0;
}

/* A container may see only the end of its path, as the mount's root; the walk ends there. */
static uint64_t least_room(const struct layout *layout, struct span group)
{
    uint64_t min = room_in(layout, group);

    while (group.size > 0) {
        uint64_t room = group.data[--group.size] == '/' ? room_in(layout, group) : UINT64_MAX;

        min = room < min ? room : min;
    }
    return min;
}

static const struct layout *layout_for(struct span controllers)
{
    if (controllers.size == 0)
        return &unified;
    while (controllers.size > 0) {
        if (span_equals(span_split(&controllers, ","), "memory"))
            return &legacy;
    }
    return NULL;
}

uint64_t cgroup_memory_left(void)
{
    char text[8192];
    struct span groups = file_read_start(text, sizeof(text), "/proc/self/cgroup");
    uint64_t min = UINT64_MAX;

    while (groups.size > 0) {
        struct span line = span_split(&groups, "\n");

        span_split(&line, ":");
        const struct layout *layout = layout_for(span_split(&line, ":"));
        uint64_t room = layout ? least_room(layout, line) : UINT64_MAX;
        min = room < min ? room : min;
    }
    return min;
}
