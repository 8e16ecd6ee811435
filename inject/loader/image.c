#include "inject/loader/image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    NOTES_MAX = 256,
};

static bool is_same_file(const struct stat *left, const struct stat *right)
{
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

bool image_is_unchanged(const struct stat *before, const struct stat *after)
{
    return is_same_file(before, after) && before->st_size == after->st_size &&
           before->st_mtim.tv_sec == after->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == after->st_mtim.tv_nsec &&
           before->st_ctim.tv_sec == after->st_ctim.tv_sec &&
           before->st_ctim.tv_nsec == after->st_ctim.tv_nsec;
}

int image_open_file(struct image *image, const char *path)
{
    *image = (struct image){.descriptor = -1};
    if (stat(path, &image->status) != 0)
        return -errno;
    if (!S_ISREG(image->status.st_mode))
        return -ENOENT;
    image->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (image->descriptor < 0)
        return -errno;
    if (fstat(image->descriptor, &image->status) == 0)
        return 0;
    close(image->descriptor);
    return -EBADF;
}

int image_open_mapped(struct image *image, const struct mappings *mappings)
{
    int result = image_open_file(image, "/proc/thread-self/mem");

    image->mappings = mappings;
    return result;
}

bool image_close(struct image *image)
{
    struct stat now;

    /* If the job has closed the descriptor, its number may be the job's by now. */
    if (fstat(image->descriptor, &now) != 0 || !is_same_file(&image->status, &now))
        return false;
    close(image->descriptor);
    return image_is_unchanged(&image->status, &now);
}

/* Where `size` bytes at the file's `offset` lie in memory. */
static bool locate(const struct mappings *mappings, uint64_t offset, size_t size, uint64_t *address)
{
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *part = &mappings->parts[i];
        uint64_t length = part->end - part->start;
        if (offset >= part->offset && size <= length && offset - part->offset <= length - size) {
            *address = part->start + (offset - part->offset);
            return true;
        }
    }
    return false;
}

bool image_read(const struct image *image, uint64_t offset, void *data, size_t size)
{
    if (image->mappings && !locate(image->mappings, offset, size, &offset))
        return false;
    return pread(image->descriptor, data, size, (off_t)offset) == (ssize_t)size;
}

bool image_read_header(const struct image *image, Elf64_Ehdr *header)
{
    return image_read(image, 0, header, sizeof(*header)) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_phentsize == sizeof(Elf64_Phdr);
}

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* Leaves `hex` alone if the segment holds no build id; fails if it cannot be read. */
static bool read_build_id(const struct image *image, const Elf64_Phdr *segment, char *hex)
{
    uint64_t unit = segment->p_align == 8 ? 8 : 4;
    uint64_t at = 0;
    struct {
        Elf64_Nhdr header;
        char owner[sizeof(ELF_NOTE_GNU)];
    } note;
    unsigned char id[BUILD_ID_MAX];

    for (int i = 0; i < NOTES_MAX && at + sizeof(note) <= segment->p_filesz; i++) {
        if (!image_read(image, segment->p_offset + at, &note, sizeof(note)))
            return false;
        uint64_t content = round_up(at + sizeof(note.header) + note.header.n_namesz, unit);
        size_t size = note.header.n_descsz;
        at = round_up(content + size, unit);
        if (note.header.n_type != NT_GNU_BUILD_ID || note.header.n_namesz != sizeof(note.owner) ||
            memcmp(note.owner, ELF_NOTE_GNU, sizeof(note.owner)) != 0 || size > sizeof(id))
            continue;
        if (!image_read(image, segment->p_offset + content, id, size))
            return false;
        for (size_t j = 0; j < size; j++) {
            *hex++ = "0123456789abcdef"[id[j] >> 4];
            *hex++ = "0123456789abcdef"[id[j] & 0xf];
        }
        *hex = '\0';
        break;
    }
    return true;
}

static bool maps_segment(const struct mapping *code, const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
           segment->p_offset < code->offset + (code->end - code->start) &&
           code->offset < segment->p_offset + segment->p_filesz;
}

bool image_read_headers(const struct image *image, const struct mapping *code,
                        struct image_headers *headers)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    bool found = false;

    *headers = (struct image_headers){0};
    if (!image_read_header(image, &header))
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (!image_read(image, header.e_phoff + i * sizeof(segment), &segment, sizeof(segment)))
            return false;
        if (segment.p_type == PT_NOTE && !headers->build_id[0] &&
            !read_build_id(image, &segment, headers->build_id))
            return false;
        if (!maps_segment(code, &segment))
            continue;
        uintptr_t bias = (code->start - code->offset) - (segment.p_vaddr - segment.p_offset);
        /* Two segments that share a page of the file: the mapping could be either. */
        if (found && bias != headers->bias)
            return false;
        headers->bias = bias;
        found = true;
    }
    return found;
}
