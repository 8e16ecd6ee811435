#include "tests/sim/driver/cubin.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

static bool holds(const struct sim_cubin *cubin, uint64_t offset, uint64_t size)
{
    return offset <= cubin->size && size <= cubin->size - offset;
}

static bool read_at(const struct sim_cubin *cubin, uint64_t offset, void *out, size_t size)
{
    if (!holds(cubin, offset, size))
        return false;
    memcpy(out, cubin->bytes + offset, size);
    return true;
}

static bool find_symbols(const struct sim_cubin *cubin, Elf64_Shdr *symbols, Elf64_Shdr *names)
{
    const size_t size = sizeof(Elf64_Shdr);
    Elf64_Ehdr header;

    if (!read_at(cubin, 0, &header, sizeof(header)) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; i < header.e_shnum; i++) {
        if (read_at(cubin, header.e_shoff + i * size, symbols, size) &&
            symbols->sh_type == SHT_SYMTAB)
            return read_at(cubin, header.e_shoff + symbols->sh_link * size, names, size);
    }
    return false;
}

uint32_t sim_cubin_function(const struct sim_cubin *cubin, const char *name)
{
    size_t name_size = strlen(name) + 1;
    Elf64_Shdr symbols;
    Elf64_Shdr names;
    Elf64_Sym symbol;

    if (!find_symbols(cubin, &symbols, &names))
        return 0;
    for (uint32_t i = 0; i < symbols.sh_size / sizeof(symbol); i++) {
        if (!read_at(cubin, symbols.sh_offset + i * sizeof(symbol), &symbol, sizeof(symbol)))
            break;
        uint64_t offset = names.sh_offset + symbol.st_name;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && holds(cubin, offset, name_size) &&
            memcmp(cubin->bytes + offset, name, name_size) == 0)
            return i;
    }
    return 0;
}

static uint32_t fnv1a(uint32_t hash, uint8_t byte)
{
    return (hash ^ byte) * 16777619U;
}

uint32_t sim_cubin_checksum(const void *bytes, size_t size)
{
    uint32_t hash = 2166136261U;
    size_t probes = 0;

    for (unsigned shift = 0; shift < 64; shift += 8)
        hash = fnv1a(hash, (uint8_t)((uint64_t)size >> shift));
    for (size_t reach = 1; reach < size; reach *= 2)
        probes += 2;
    for (size_t i = 0; i < probes; i++)
        hash = fnv1a(hash, ((const uint8_t *)bytes)[i * size / probes]);
    return hash;
}
