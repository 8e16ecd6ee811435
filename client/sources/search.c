#include "client/sources/search.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct walk {
    struct search *search;
    char **directories;
    size_t count, room;
    size_t entries;
};

static char *join(const char *directory, const char *name)
{
    if (!strcmp(directory, "."))
        return must_strdup(name);
    return must_asprintf("%s%s%s", directory, text_basename(directory)[0] ? "/" : "", name);
}

static void enqueue(struct walk *walk, char *directory)
{
    walk->directories =
        must_grow(walk->directories, &walk->room, walk->count + 1, sizeof(*walk->directories));
    walk->directories[walk->count++] = directory;
}

static bool is_left_out(const char *name)
{
    static const char *const names[] = {".", "..", ".git", ".hg", ".svn"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!strcmp(name, names[i]))
            return true;
    }
    return false;
}

static bool is_directory(int parent, const struct dirent *entry)
{
    struct stat status;

    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

static void offer(struct search *search, int parent, const char *directory, const char *name)
{
    void *wanted = search->wanted(search->argument, name);
    struct stat status;

    if (!wanted || fstatat(parent, name, &status, 0) < 0 || !S_ISREG(status.st_mode))
        return;

    char *path = join(directory, name);
    search->found(wanted, path, &status, false);
    free(path);
}

static void read_directory(struct walk *walk, const char *directory)
{
    DIR *stream = opendir(directory);
    const struct dirent *entry;

    if (!stream)
        return;
    while ((entry = readdir(stream))) {
        if (is_left_out(entry->d_name))
            continue;
        if (++walk->entries > walk->search->entries_max) {
            walk->search->cut_short = true;
            break;
        }
        if (is_directory(dirfd(stream), entry))
            enqueue(walk, join(directory, entry->d_name));
        else
            offer(walk->search, dirfd(stream), directory, entry->d_name);
    }
    closedir(stream);
}

static int refuse(const char *path, const char *cause, struct error *error)
{
    char shown[512];

    return error_set(error, -EINVAL,
                     "cannot look for sources in %s: %s; give --source-path a directory or a file "
                     "that you can read",
                     text_escape_into(shown, sizeof(shown), span_of(path)), cause);
}

int search_path(struct search *search, const char *path, struct error *error)
{
    struct walk walk = {.search = search};
    struct stat status;

    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        return refuse(path, strerror(errno), error);
    if (S_ISREG(status.st_mode)) {
        void *wanted = search->wanted(search->argument, text_basename(path));

        if (wanted)
            search->found(wanted, path, &status, true);
        return 0;
    }
    if (!S_ISDIR(status.st_mode))
        return refuse(path, "it is a special file", error);

    enqueue(&walk, must_strdup(path));
    for (size_t i = 0; i < walk.count; i++) {
        if (walk.entries <= search->entries_max)
            read_directory(&walk, walk.directories[i]);
        free(walk.directories[i]);
    }
    free(walk.directories);
    return 0;
}
