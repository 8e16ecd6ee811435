/*
 * Finds the function at an address, in a symbol table that stays on the disk. Memory holds only
 * which symbols touch each slice of the addresses: about 5 bytes a function.
 */
#ifndef PCSAMP_INJECT_STACK_NATIVE_SYMBOL_INDEX_H
#define PCSAMP_INJECT_STACK_NATIVE_SYMBOL_INDEX_H

#include "inject/loader/image.h"

struct symbol_index {
    Elf64_Shdr table;
    Elf64_Shdr names;
    /* Covers [start, end), in slices of 2^shift bytes. */
    uint64_t start;
    uint64_t end;
    unsigned shift;
    /* Slice i has the symbols numbered members[bounds[i]] up to members[bounds[i + 1]]. */
    uint32_t *bounds;
    uint32_t *members;
    size_t bytes;
};

/*
 * Indexes the addresses [start, end) by .symtab, or else .dynsym. -ENOENT if there is no usable
 * table, -E2BIG if it needs more than `max_bytes`, or -ENOMEM; the index is then all zeroes.
 */
int symbol_index_build(struct symbol_index *index, const struct image *image, uint64_t start,
                       uint64_t end, size_t max_bytes);
void symbol_index_release(struct symbol_index *index);
/* The name of the smallest function that covers the address, ending in "..." if it is cut. */
bool symbol_index_name(const struct symbol_index *index, const struct image *image,
                       uint64_t address, char *name, size_t capacity);

#endif
