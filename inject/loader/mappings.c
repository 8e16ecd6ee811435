#include "inject/loader/mappings.h"

#include "protocol/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct line {
    struct mapping mapping;
    bool readable;
    bool executable;
    uint64_t device;
    uint64_t inode;
    const char *path;
};

/* Reads a number and steps over the separator after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);

    *text += **text != '\0';
    return number;
}

/* As in "7f10-7f20 r-xp 00002000 fe:01 1234    /path". */
static bool parse_line(char *text, struct line *line)
{
    line->mapping.start = take_number(&text, 16);
    line->mapping.end = take_number(&text, 16);
    if (strnlen(text, 5) < 5)
        return false;
    line->readable = text[0] == 'r';
    line->executable = text[2] == 'x';
    text += 5;
    line->mapping.offset = take_number(&text, 16);
    unsigned device_major = (unsigned)take_number(&text, 16);
    unsigned device_minor = (unsigned)take_number(&text, 16);
    line->device = makedev(device_major, device_minor);
    line->inode = take_number(&text, 10);
    line->path = text + strspn(text, " ");
    return true;
}

static void take_found(struct mappings *mappings, const struct line *line)
{
    static const char deleted[] = " (deleted)";
    struct span path = span_of(line->path);
    size_t mark = sizeof(deleted) - 1;

    mappings->found = line->mapping;
    mappings->is_file_code = line->inode && line->executable;
    mappings->is_deleted = path.size > mark && strcmp(path.data + path.size - mark, deleted) == 0;
    path.size -= mappings->is_deleted ? mark : 0;
    span_copy(path, mappings->path, sizeof(mappings->path));
}

/* Returns whether later lines matter. Anonymous mappings may lie among a module's own. */
static bool take_line(struct mappings *mappings, const struct line *line, uintptr_t address)
{
    if (line->inode && (line->inode != mappings->inode || line->device != mappings->device)) {
        if (mappings->found.end)
            return false;
        mappings->device = line->device;
        mappings->inode = line->inode;
        mappings->count = 0;
    }
    if (line->inode && line->readable && mappings->count < MAPPINGS_MAX)
        mappings->parts[mappings->count++] = line->mapping;
    if (line->mapping.start <= address && address < line->mapping.end)
        take_found(mappings, line);
    return line->mapping.end <= address || mappings->is_file_code;
}

static int scan(int descriptor, struct mappings *mappings, uintptr_t address)
{
    char text[2 * PATH_MAX];
    size_t held = 0;
    uint64_t offset = 0;
    ssize_t got;

    /* Unlike read, pread takes nothing from a pipe of the job's that got this number. */
    while ((got = pread(descriptor, text + held, sizeof(text) - held, (off_t)offset)) > 0) {
        char *start = text;
        char *end = text + held + got;
        for (char *stop; (stop = memchr(start, '\n', (size_t)(end - start))); start = stop + 1) {
            struct line line;
            *stop = '\0';
            if (parse_line(start, &line) && !take_line(mappings, &line, address))
                return 0;
        }
        offset += (uint64_t)got;
        held = (size_t)(end - start);
        memmove(text, start, held);
    }
    return got < 0 ? -errno : 0;
}

int mappings_find(struct mappings *mappings, uintptr_t address)
{
    struct image listing;
    /* /proc/self is empty once the main thread has exited. */
    int result = image_open_file(&listing, "/proc/thread-self/maps");

    if (result < 0)
        return result;
    *mappings = (struct mappings){0};
    result = scan(listing.descriptor, mappings, address);
    if (!image_close(&listing))
        return -EBADF;
    return result < 0 || mappings->found.end ? result : -ENOENT;
}
