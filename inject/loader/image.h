/*
 * Reads an ELF file by offset, from the disk or as it is mapped. Both go through pread, which fails
 * where touching a truncated or unmapped module would raise a signal.
 */
#ifndef PCSAMP_INJECT_LOADER_IMAGE_H
#define PCSAMP_INJECT_LOADER_IMAGE_H

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
    BUILD_ID_MAX = 64,
    MAPPINGS_MAX = 32,
};

struct mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
};

/* How a file is mapped, as mappings_find() tells. */
struct mappings {
    /* The one that holds the address. The rest means something only if it is a file's code. */
    struct mapping found;
    bool is_file_code;
    bool is_deleted;
    uint64_t device;
    uint64_t inode;
    char path[PATH_MAX];
    /* The readable mappings of that file around it. */
    struct mapping parts[MAPPINGS_MAX];
    size_t count;
};

struct image {
    int descriptor;
    struct stat status;
    const struct mappings *mappings; /* NULL for the disk */
};

struct image_headers {
    /* What turns an address of the module's code into one of the file's. */
    uintptr_t bias;
    char build_id[2 * BUILD_ID_MAX + 1];
};

/* Opens only regular files. */
int image_open_file(struct image *image, const char *path);
/* `mappings` must outlive the image. */
int image_open_mapped(struct image *image, const struct mappings *mappings);
/* False if the file was written to while it was open, so that what was read is void. */
bool image_close(struct image *image);
/* Whether both describe one file, with no write between them. */
bool image_is_unchanged(const struct stat *before, const struct stat *after);

/* All or nothing. */
bool image_read(const struct image *image, uint64_t offset, void *data, size_t size);
bool image_read_header(const struct image *image, Elf64_Ehdr *header);
/* Fails unless `code` maps one of the image's executable segments. */
bool image_read_headers(const struct image *image, const struct mapping *code,
                        struct image_headers *headers);

#endif
