/* What a shared library or a program offers and asks for, read from its file without loading it. */
#ifndef PCSAMP_INJECT_LOADER_LIBRARY_FILE_H
#define PCSAMP_INJECT_LOADER_LIBRARY_FILE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct library_file {
    Elf64_Sym *symbols;
    size_t symbol_count;
    Elf64_Dyn *tags;
    size_t tag_count;
    char *names;
    size_t names_size;
};

/*
 * Returns NULL, or what makes the file unfit for this process, in words that can follow its path.
 * It is then left empty. Leaves no descriptor open.
 */
const char *library_file_read(struct library_file *file, const char *path);
void library_file_release(struct library_file *file);

/* The texts below last until the file is released. */

/* Of the `nth` dynamic entry with this tag, such as DT_SONAME or DT_NEEDED; or NULL. */
const char *library_file_text(const struct library_file *file, Elf64_Sxword tag, size_t nth);
bool library_file_exports(const struct library_file *file, const char *function);
/* A function that `other` exports and `file` does not; or NULL. */
const char *library_file_lacks(const struct library_file *file, const struct library_file *other);

#endif
