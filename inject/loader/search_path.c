#include "inject/loader/search_path.h"

#include "inject/loader/image.h"
#include "inject/loader/library_file.h"
#include "inject/loader/loader.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define PROGRAM "/proc/thread-self/exe"

enum {
    CACHE_BYTES_MAX = 16 << 20,
};

struct cache_header {
    char magic[sizeof(CACHE_MAGIC) - 1];
    uint32_t count;
    uint32_t unused[6];
};

/* `name` and `path` count from the header's start. */
struct cache_entry {
    uint32_t flags;
    uint32_t name, path;
    uint32_t unused[3];
};

struct search {
    const char *name;
    search_path_visit *visit;
    void *argument;
    char program_directory[PATH_MAX];
    char libc_directory[PATH_MAX];
};

/* `cache` has a zero byte after its end. */
static void visit_entries(const char *cache, size_t size, const char *name,
                          search_path_visit *visit, void *argument)
{
    struct cache_header header;
    struct cache_entry entry;

    if (size < sizeof(header))
        return;
    memcpy(&header, cache, sizeof(header));
    for (size_t i = 0; i < header.count && i < (size - sizeof(header)) / sizeof(entry); i++) {
        memcpy(&entry, cache + sizeof(header) + i * sizeof(entry), sizeof(entry));
        if (entry.name < size && entry.path < size && !strcmp(cache + entry.name, name))
            visit(cache + entry.path, argument);
    }
}

void search_path_each_cached(const char *cache, const char *name, search_path_visit *visit,
                             void *argument)
{
    struct image image;

    if (image_open_file(&image, cache) < 0)
        return;

    size_t size = (size_t)image.status.st_size;
    char *content = size <= CACHE_BYTES_MAX ? calloc(1, size + 1) : NULL;
    bool is_read = content && image_read(&image, 0, content, size);
    if (image_close(&image) && is_read) {
        /* Before glibc 2.32, a table in an older format comes first. */
        const char *start = memmem(content, size, CACHE_MAGIC, strlen(CACHE_MAGIC));

        if (start)
            visit_entries(start, size - (size_t)(start - content), name, visit, argument);
    }
    free(content);
}

static void visit_directory(const struct search *search, struct span directory)
{
    static const char *const origins[] = {"$ORIGIN", "${ORIGIN}"};
    const char *base = directory.size ? "" : ".";
    char path[PATH_MAX];

    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        size_t size = strlen(origins[i]);

        if (directory.size >= size && !memcmp(directory.data, origins[i], size)) {
            base = search->program_directory;
            directory = (struct span){directory.data + size, directory.size - size};
        }
    }
    if (snprintf(path, sizeof(path), "%s%.*s/%s", base, (int)directory.size, directory.data,
                 search->name) < (int)sizeof(path))
        search->visit(path, search->argument);
}

static void visit_list(const struct search *search, const char *list)
{
    for (struct span rest = span_of(list); rest.size > 0;)
        visit_directory(search, span_split(&rest, ":;"));
}

static struct span directory_of(const char *path)
{
    size_t size = (size_t)(text_basename(path) - path);

    return (struct span){path, size > 0 ? size - 1 : 0};
}

/* That is the system's first directory, whose name varies with the distribution. */
static bool note_libc(const char *path, void *argument)
{
    struct search *search = argument;

    if (strcmp(text_basename(path), "libc.so.6") != 0)
        return false;
    span_copy(directory_of(path), search->libc_directory, sizeof(search->libc_directory));
    return true;
}

void search_path_each(const char *name, const char *library_path, search_path_visit *visit,
                      void *argument)
{
    struct search search = {.name = name, .visit = visit, .argument = argument};
    struct library_file program;

    if (readlink(PROGRAM, search.program_directory, sizeof(search.program_directory) - 1) > 0)
        search.program_directory[directory_of(search.program_directory).size] = '\0';
    library_file_read(&program, PROGRAM);

    const char *runpath = library_file_text(&program, DT_RUNPATH, 0);
    if (!runpath)
        visit_list(&search, library_file_text(&program, DT_RPATH, 0));
    visit_list(&search, library_path);
    visit_list(&search, runpath);
    library_file_release(&program);

    search_path_each_cached("/etc/ld.so.cache", name, visit, argument);
    if (loader_each_path(note_libc, &search))
        visit_list(&search, search.libc_directory);
    visit_list(&search, "/lib64:/usr/lib64:/lib:/usr/lib");
}
