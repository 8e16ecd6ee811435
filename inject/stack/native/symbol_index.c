#include "inject/stack/native/symbol_index.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    SYMBOLS_PER_READ = 512,
    SYMBOLS_PER_SLICE = 8,
    SLICES_MAX = 1 << 17,
};

static bool read_section(const struct image *image, const Elf64_Ehdr *header, size_t number,
                         Elf64_Shdr *section)
{
    uint64_t size = (uint64_t)image->status.st_size;

    return number < header->e_shnum &&
           image_read(image, header->e_shoff + number * sizeof(*section), section,
                      sizeof(*section)) &&
           (section->sh_type == SHT_NOBITS ||
            (section->sh_offset <= size && section->sh_size <= size - section->sh_offset));
}

static bool find_table(struct symbol_index *index, const struct image *image)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;

    if (!image_read_header(image, &header) || header.e_shentsize != sizeof(section))
        return false;
    for (size_t i = 0; i < header.e_shnum && index->table.sh_type != SHT_SYMTAB; i++) {
        if (read_section(image, &header, i, &section) &&
            (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM))
            index->table = section;
    }
    return index->table.sh_entsize == sizeof(Elf64_Sym) &&
           index->table.sh_size / sizeof(Elf64_Sym) <= UINT32_MAX &&
           read_section(image, &header, index->table.sh_link, &index->names) &&
           index->names.sh_type == SHT_STRTAB;
}

/* An indirect function's symbol covers its resolver, which has another name. */
static bool is_function(const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_size > 0 && symbol->st_size <= UINT64_MAX - symbol->st_value;
}

static size_t slice_of(const struct symbol_index *index, uint64_t address)
{
    return (address - index->start) >> index->shift;
}

/*
 * Without `members`, counts each slice's symbols in `bounds`. With them, fills each slice from its
 * end. Returns the number of members, which may not exceed `max`.
 */
static int64_t visit_symbols(struct symbol_index *index, const struct image *image, size_t max)
{
    Elf64_Sym symbols[SYMBOLS_PER_READ];
    size_t count = index->table.sh_size / sizeof(*symbols);
    size_t total = 0;

    for (size_t number = 0; number < count; number++) {
        const Elf64_Sym *symbol = &symbols[number % SYMBOLS_PER_READ];
        size_t batch = count - number < SYMBOLS_PER_READ ? count - number : SYMBOLS_PER_READ;
        if (symbol == symbols &&
            !image_read(image, index->table.sh_offset + number * sizeof(*symbols), symbols,
                        batch * sizeof(*symbols)))
            return -ENOENT;

        uint64_t start = symbol->st_value;
        uint64_t end = start + symbol->st_size;
        if (!is_function(symbol) || end <= index->start || start >= index->end)
            continue;
        size_t first = start > index->start ? slice_of(index, start) : 0;
        size_t last = slice_of(index, (end < index->end ? end : index->end) - 1);
        total += last - first + 1;
        if (total > max)
            return -E2BIG;
        for (size_t slice = first; slice <= last; slice++) {
            if (!index->members)
                index->bounds[slice]++;
            else if (index->bounds[slice] > 0) /* The file may have changed since the count. */
                index->members[--index->bounds[slice]] = (uint32_t)number;
        }
    }
    return (int64_t)total;
}

static int fill(struct symbol_index *index, const struct image *image, size_t max_bytes)
{
    size_t wanted = index->table.sh_size / sizeof(Elf64_Sym) / SYMBOLS_PER_SLICE + 2;

    while (slice_of(index, index->end - 1) >= (wanted < SLICES_MAX ? wanted : SLICES_MAX))
        index->shift++;
    size_t bounds = slice_of(index, index->end - 1) + 2;
    size_t max = max_bytes / sizeof(uint32_t);
    if (bounds > max)
        return -E2BIG;
    index->bounds = calloc(bounds, sizeof(uint32_t));
    if (!index->bounds)
        return -ENOMEM;

    int64_t members = visit_symbols(index, image, max - bounds);
    if (members <= 0)
        return members < 0 ? (int)members : -ENOENT;
    for (size_t i = 1; i < bounds; i++)
        index->bounds[i] += index->bounds[i - 1];
    index->members = calloc((size_t)members, sizeof(uint32_t));
    if (!index->members)
        return -ENOMEM;
    index->bytes = (bounds + (size_t)members) * sizeof(uint32_t);
    return visit_symbols(index, image, (size_t)members) == members ? 0 : -ENOENT;
}

int symbol_index_build(struct symbol_index *index, const struct image *image, uint64_t start,
                       uint64_t end, size_t max_bytes)
{
    *index = (struct symbol_index){.start = start, .end = end};

    int result = start < end && find_table(index, image) ? fill(index, image, max_bytes) : -ENOENT;
    if (result < 0)
        symbol_index_release(index);
    return result;
}

void symbol_index_release(struct symbol_index *index)
{
    free(index->members);
    free(index->bounds);
    *index = (struct symbol_index){0};
}

/* Of aliases, the exported name is the one that people know. */
static bool is_better(const Elf64_Sym *symbol, const Elf64_Sym *best)
{
    if (symbol->st_size != best->st_size)
        return !best->st_size || symbol->st_size < best->st_size;
    return ELF64_ST_BIND(best->st_info) == STB_LOCAL && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL;
}

static bool read_name(const struct symbol_index *index, const struct image *image, uint64_t offset,
                      char *name, size_t capacity)
{
    if (offset >= index->names.sh_size)
        return false;
    uint64_t left = index->names.sh_size - offset;
    size_t size = left < capacity ? left : capacity;
    if (!image_read(image, index->names.sh_offset + offset, name, size))
        return false;
    if (memchr(name, '\0', size))
        return true;
    memcpy(name + capacity - sizeof("..."), "...", sizeof("..."));
    return size == capacity;
}

bool symbol_index_name(const struct symbol_index *index, const struct image *image,
                       uint64_t address, char *name, size_t capacity)
{
    Elf64_Sym best = {0};
    Elf64_Sym symbol;

    if (address < index->start || address >= index->end)
        return false;
    size_t slice = slice_of(index, address);
    for (size_t i = index->bounds[slice]; i < index->bounds[slice + 1]; i++) {
        if (!image_read(image, index->table.sh_offset + index->members[i] * sizeof(symbol), &symbol,
                        sizeof(symbol)))
            return false;
        if (is_function(&symbol) && address - symbol.st_value < symbol.st_size &&
            is_better(&symbol, &best))
            best = symbol;
    }
    return best.st_size && read_name(index, image, best.st_name, name, capacity);
}
