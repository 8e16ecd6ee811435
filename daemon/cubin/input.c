#include "daemon/cubin/input.h"

#include "daemon/cubin/refusal.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define EXTRACT "extract its cubins with `cuobjdump -xelf all FILE`"

enum {
    CHUNK_SIZE = 64 << 10,
    PTX_PREAMBLE_SIZE = 4096,
};

static bool starts_with(const struct buffer *image, const char *magic)
{
    return image->size >= strlen(magic) && memcmp(image->data, magic, strlen(magic)) == 0;
}

static bool is_ptx(const struct buffer *image)
{
    size_t size = image->size < PTX_PREAMBLE_SIZE ? image->size : PTX_PREAMBLE_SIZE;

    return memmem(image->data, size, ".version ", strlen(".version ")) &&
           memmem(image->data, size, ".target ", strlen(".target "));
}

static int check_kind(const struct buffer *image, struct error *error)
{
    Elf64_Ehdr header;

    if (image->size == 0)
        return error_set(error, -EINVAL, "empty; check the step that should have written it");
    if (starts_with(image, "\x50\xed\x55\xba"))
        return error_set(error, -EINVAL, "a fatbin, not a cubin; " EXTRACT);
    if (starts_with(image, "!<arch>\n"))
        return error_set(error, -EINVAL, "a static library, not a cubin; " EXTRACT);
    if (!starts_with(image, ELFMAG)) {
        return error_set(error, -EINVAL, "%s with `nvcc -cubin -lineinfo -arch=sm_NN`",
                         is_ptx(image) ? "PTX, which holds no machine code; compile it"
                                       : "not a cubin, as it has no ELF header; make one");
    }
    if (image->size < sizeof(header))
        return error_set(error, -EINVAL, "truncated in its ELF header; copy or build it again");

    memcpy(&header, image->data, sizeof(header));
    if (header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != EM_CUDA)
        return error_set(error, -EINVAL,
                         "a host program, library or object, not a cubin; " EXTRACT);
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return error_set(error, -EINVAL, "not a 64-bit cubin; compile it with -m64");
    return 0;
}

static bool holds(const struct buffer *image, uint64_t offset, uint64_t count, size_t entry_size)
{
    return offset <= image->size && count <= (image->size - offset) / entry_size;
}

/* libelf reports a section table that is cut short as an empty one. */
static int check_length(const struct buffer *image, struct error *error)
{
    Elf64_Ehdr header;
    Elf64_Shdr first;

    memcpy(&header, image->data, sizeof(header));
    if (holds(image, header.e_shoff, 1, sizeof(first))) {
        memcpy(&first, image->data + header.e_shoff, sizeof(first));
        uint64_t sections = header.e_shnum ? header.e_shnum : first.sh_size;
        uint64_t segments = header.e_phnum != PN_XNUM ? header.e_phnum : first.sh_info;

        if (holds(image, header.e_shoff, sections, sizeof(first)) &&
            holds(image, header.e_phoff, segments, sizeof(Elf64_Phdr)))
            return 0;
    }
    return error_set(error, -EINVAL, "truncated after %zu bytes; copy or build it again",
                     image->size);
}

static int read_to_limit(int fd, struct buffer *image, struct error *error)
{
    while (image->size <= INPUT_MAX_SIZE) {
        uint8_t *room = buffer_reserve(image, CHUNK_SIZE);
        if (!room)
            return out_of_memory(error);

        ssize_t got = read(fd, room, CHUNK_SIZE);
        if (got == 0)
            break;
        if (got > 0)
            image->size += (size_t)got;
        else if (errno == EISDIR)
            return error_set(error, -EISDIR, "a directory; name one cubin in it");
        else if (errno != EINTR)
            return error_set(error, -EIO, "cannot read: %s", strerror(errno));
    }
    return 0;
}

int input_read(int fd, struct buffer *image, struct error *error)
{
    int status = read_to_limit(fd, image, error);

    /* The kind comes before the size: a huge file is most likely a host library. */
    if (status == 0)
        status = check_kind(image, error);
    if (status < 0)
        return status;
    if (image->size > INPUT_MAX_SIZE)
        return too_large(error, INPUT_MAX_SIZE >> 20, "MiB");
    return check_length(image, error);
}
