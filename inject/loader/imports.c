#include "inject/loader/imports.h"

#include "inject/loader/loader.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The other half of imports_acquire(). x86-64 keeps all stores in order. */
#ifdef __x86_64__
#define PUBLISHING __ATOMIC_RELAXED
#else
#define PUBLISHING __ATOMIC_RELEASE
#endif

/* The module, and what is asked of it. */
struct image {
    const char *name;
    void *replacement;
    const struct link_map *map;
    uintptr_t sealed_start, sealed_end; /* what the loader made read-only after relocating it */
};

static uintptr_t page_of(uintptr_t address)
{
    return address - address % (uintptr_t)getpagesize();
}

static void *pointer_to(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): ELF gives them as numbers */
}

static bool find_sealed(struct image *image)
{
    struct loader_module module;

    if (!loader_find((uintptr_t)image->map->l_ld, &module))
        return false;
    for (size_t i = 0; i < module.segment_count; i++) {
        const Elf64_Phdr *segment = &module.segments[i];

        if (segment->p_type == PT_GNU_RELRO) {
            image->sealed_start = page_of(module.bias + segment->p_vaddr);
            image->sealed_end = page_of(module.bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    return true;
}

static uintptr_t dynamic_value(const struct image *image, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = image->map->l_ld;

    while (entry->d_tag != tag && entry->d_tag != DT_NULL)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* Some loaders add the library's base to these addresses, and some do not. */
static const void *dynamic_table(const struct image *image, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(image, tag);

    return pointer_to(address < image->map->l_addr ? address + image->map->l_addr : address);
}

static bool redirect(const struct image *image, uintptr_t slot)
{
    bool sealed = slot >= image->sealed_start && slot < image->sealed_end;
    void *page = pointer_to(page_of(slot));

    if (sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) < 0)
        return false;
    __atomic_store_n((void **)pointer_to(slot), image->replacement, PUBLISHING);
    if (sealed)
        mprotect(page, 1, PROT_READ);
    return true;
}

static bool redirect_imports(const struct image *image, Elf64_Sxword table, Elf64_Sxword size)
{
    const Elf64_Rela *relocations = dynamic_table(image, table);
    const Elf64_Sym *symbols = dynamic_table(image, DT_SYMTAB);
    const char *names = dynamic_table(image, DT_STRTAB);
    size_t count = dynamic_value(image, size) / sizeof(*relocations);
    bool any = false;

    for (size_t i = 0; i < count; i++) {
        if (!strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, image->name))
            any |= redirect(image, image->map->l_addr + relocations[i].r_offset);
    }
    return any;
}

bool imports_redirect(void *module, const char *name, void *replacement)
{
    struct image image = {.name = name, .replacement = replacement};

    if (dlinfo(module, RTLD_DI_LINKMAP, &image.map) < 0 || !find_sealed(&image))
        return false;

    bool called = redirect_imports(&image, DT_JMPREL, DT_PLTRELSZ);
    return redirect_imports(&image, DT_RELA, DT_RELASZ) || called;
}

bool imports_redirect_pointer(void *module, void **pointer, void *replacement)
{
    struct image image = {.replacement = replacement};

    return dlinfo(module, RTLD_DI_LINKMAP, &image.map) == 0 && find_sealed(&image) &&
           redirect(&image, (uintptr_t)pointer);
}

const void *imports_definition(const void *function)
{
    struct image program = {.map = _r_debug.r_map};
    const Elf64_Rela *relocations = dynamic_table(&program, DT_JMPREL);
    const Elf64_Sym *symbols = dynamic_table(&program, DT_SYMTAB);
    size_t count = dynamic_value(&program, DT_PLTRELSZ) / sizeof(*relocations);

    for (size_t i = 0; i < count; i++) {
        if (symbols[ELF64_R_SYM(relocations[i].r_info)].st_value == (uintptr_t)function)
            return *(void **)pointer_to(program.map->l_addr + relocations[i].r_offset);
    }
    return function;
}
