#include "inject/loader/library_file.h"

#include "inject/loader/image.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    TABLE_BYTES_MAX = 16 << 20,
};

static const char DAMAGED[] = "is damaged or cut short";
static const char NO_MEMORY[] = "cannot be read for lack of memory";

/* The linker's name for the header of the module that this code is in. */
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

static bool lies_within(const struct image *image, uint64_t offset, uint64_t size)
{
    uint64_t file_size = (uint64_t)image->status.st_size;

    return offset <= file_size && size <= file_size - offset;
}

/* The loader does not check this, and would die of SIGBUS. */
static bool has_whole_segments(const struct image *image, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;

    for (size_t i = 0; i < header->e_phnum; i++) {
        if (!image_read(image, header->e_phoff + i * sizeof(segment), &segment, sizeof(segment)) ||
            (segment.p_type == PT_LOAD && !lies_within(image, segment.p_offset, segment.p_filesz)))
            return false;
    }
    return true;
}

static bool read_section(const struct image *image, const Elf64_Ehdr *header, size_t number,
                         Elf64_Shdr *section)
{
    return number < header->e_shnum &&
           image_read(image, header->e_shoff + number * sizeof(*section), section,
                      sizeof(*section));
}

static bool find_section(const struct image *image, const Elf64_Ehdr *header, Elf64_Word type,
                         Elf64_Shdr *section)
{
    for (size_t i = 0; read_section(image, header, i, section); i++) {
        if (section->sh_type == type)
            return true;
    }
    return false;
}

/* With a zero byte after it. Sets `*fault` on failure. */
static void *read_table(const struct image *image, const Elf64_Shdr *section, const char **fault)
{
    if (section->sh_size > TABLE_BYTES_MAX) {
        *fault = "has too large a table of symbols";
        return NULL;
    }

    void *table = calloc(1, section->sh_size + 1);
    if (!table)
        *fault = NO_MEMORY;
    else if (!image_read(image, section->sh_offset, table, section->sh_size))
        *fault = DAMAGED;
    return table;
}

static const char *read_tables(struct library_file *file, const struct image *image)
{
    const char *fault = NULL;
    Elf64_Ehdr header;
    Elf64_Shdr symbols;
    Elf64_Shdr tags;
    Elf64_Shdr names;

    if (!image_read_header(image, &header))
        return "is no 64-bit ELF file";
    if (header.e_machine != __ehdr_start.e_machine)
        return "is for another processor";
    if (!has_whole_segments(image, &header) ||
        !lies_within(image, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
        return DAMAGED;
    if (!find_section(image, &header, SHT_DYNSYM, &symbols) ||
        !find_section(image, &header, SHT_DYNAMIC, &tags) ||
        !read_section(image, &header, symbols.sh_link, &names))
        return "has no table of dynamic symbols";

    file->symbols = read_table(image, &symbols, &fault);
    file->symbol_count = symbols.sh_size / sizeof(*file->symbols);
    file->tags = read_table(image, &tags, &fault);
    file->tag_count = tags.sh_size / sizeof(*file->tags);
    file->names = read_table(image, &names, &fault);
    file->names_size = names.sh_size;
    return fault;
}

const char *library_file_read(struct library_file *file, const char *path)
{
    struct image image;
    int result = image_open_file(&image, path);

    *file = (struct library_file){0};
    if (result < 0)
        return result == -ENOENT ? "is no file" : "cannot be opened";

    const char *fault = read_tables(file, &image);
    if (!image_close(&image))
        fault = "changed while it was read";
    if (fault)
        library_file_release(file);
    return fault;
}

void library_file_release(struct library_file *file)
{
    free(file->names);
    free(file->tags);
    free(file->symbols);
    *file = (struct library_file){0};
}

static const char *name_at(const struct library_file *file, uint64_t offset)
{
    return offset < file->names_size ? file->names + offset : NULL;
}

const char *library_file_text(const struct library_file *file, Elf64_Sxword tag, size_t nth)
{
    for (size_t i = 0; i < file->tag_count && file->tags[i].d_tag != DT_NULL; i++) {
        if (file->tags[i].d_tag == tag && nth-- == 0)
            return name_at(file, file->tags[i].d_un.d_val);
    }
    return NULL;
}

/* NULL unless that symbol is an exported function. */
static const char *function_at(const struct library_file *file, size_t number)
{
    const Elf64_Sym *symbol = &file->symbols[number];

    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
                   ELF64_ST_BIND(symbol->st_info) != STB_LOCAL
               ? name_at(file, symbol->st_name)
               : NULL;
}

bool library_file_exports(const struct library_file *file, const char *function)
{
    for (size_t i = 0; i < file->symbol_count; i++) {
        const char *name = function_at(file, i);

        if (name && !strcmp(name, function))
            return true;
    }
    return false;
}

const char *library_file_lacks(const struct library_file *file, const struct library_file *other)
{
    for (size_t i = 0; i < other->symbol_count; i++) {
        const char *name = function_at(other, i);

        if (name && !library_file_exports(file, name))
            return name;
    }
    return NULL;
}
