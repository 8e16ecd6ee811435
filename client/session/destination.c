#include "client/session/destination.h"

#include "client/session/output.h"
#include "client/subject/profile_file.h"
#include "protocol/base/arguments.h"
#include "protocol/base/memory.h"
#include "protocol/health/sum.h"
#include "protocol/profile/pprof.h"
#include "protocol/settings/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static struct stat look_at(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status : (struct stat){0};
}

int destination_open(struct destination *destination, const char *pattern, struct error *error)
{
    *destination = (struct destination){.path = output_expand(pattern, getpid())};
    destination->seen = look_at(destination->path);
    return output_probe(destination->path, error);
}

/* Makes gpu-WORD.pb.gz of gpu.pb.gz. */
static char *with_word(const char *path, const char *word)
{
    const char *ending = strchrnul(text_basename(path) + 1, '.');

    return must_asprintf("%.*s-%s%s", (int)(ending - path), path, word, ending);
}

/* Ranks end together. Returns a descriptor to close, or -1. */
static int lock_directory(const char *path)
{
    char *directory = must_asprintf("%.*s.", (int)(text_basename(path) - path), path);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    free(directory);
    /* The job itself may have been started under a lock of that directory. */
    for (int attempt = 0; fd >= 0 && attempt < 500; attempt++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(10000);
    }
    return fd;
}

static void avoid_other_writer(struct destination *destination)
{
    struct stat now = look_at(destination->path);
    const struct stat *seen = &destination->seen;

    if (!S_ISREG(now.st_mode) || now.st_size == 0 ||
        (now.st_ino == seen->st_ino && !memcmp(&now.st_mtim, &seen->st_mtim, sizeof(now.st_mtim))))
        return;

    char *word = output_expand(launcher_rank().size ? "%r-%p" : "%h-%p", getpid());
    char *path = with_word(destination->path, word);
    complain(0,
             "another program has written %s meanwhile, so this profile goes to %s; put %%r or %%p "
             "into --output to give each its own",
             destination->path, path);
    free(destination->path);
    free(word);
    destination->path = path;
}

static bool has_data(const json_t *health)
{
    return health_counted(health, COUNTER_EXECUTIONS_RECEIVED) > 0 ||
           health_counted(health, COUNTER_SAMPLES_RECEIVED) > 0 ||
           health_counted(health, COUNTER_TRANSFERS) > 0;
}

static bool holds_data(const char *path)
{
    struct buffer file = {0};
    struct error ignored;
    struct profile *profile =
        profile_file_read(path, &file, &ignored) == 0 ? pprof_read(&file, &ignored) : NULL;
    bool holds = profile && profile->sample_count > 0;

    profile_destroy(profile);
    buffer_release(&file);
    return holds;
}

static int spare_earlier(const struct destination *destination, struct error *error)
{
    const char *path = destination->path;

    if (destination->job_failed) {
        complain(
            0, "the command failed and its profile is empty, so %s still holds the earlier profile",
            path);
        return DESTINATION_KEPT;
    }

    char *aside = with_word(path, "previous");
    int result = rename(path, aside) < 0 ? -errno : 0;
    if (result < 0)
        error_format(error, "cannot move the earlier profile to %s: %s; name another place", aside,
                     strerror(-result));
    else
        complain(0, "this profile is empty, so the earlier one is kept as %s", aside);
    free(aside);
    return result;
}

int destination_write(struct destination *destination, const struct reply *dump,
                      struct error *error)
{
    bool is_file = output_is_replaceable(destination->path);
    int lock = is_file ? lock_directory(destination->path) : -1;
    int result = 0;

    if (is_file)
        avoid_other_writer(destination);
    if (is_file && !has_data(dump->document) && holds_data(destination->path))
        result = spare_earlier(destination, error);
    if (result == 0)
        result = output_write(destination->path, dump->profile.data, dump->profile.size, error);
    destination->seen = look_at(destination->path);
    if (lock >= 0)
        close(lock);
    return result;
}

void destination_release(struct destination *destination)
{
    free(destination->path);
}
