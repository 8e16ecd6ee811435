#include "inject/host/native/loader.h"

#include "inject/host/native.h"

#include <link.h>

struct search {
    uintptr_t address;
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
};

static int read_counts(struct dl_phdr_info *info, size_t size, void *counts)
{
    (void)size;
    *(struct loader_counts *)counts = (struct loader_counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

struct loader_counts loader_count(void)
{
    struct loader_counts counts = {0};

    dl_iterate_phdr(read_counts, &counts);
    return counts;
}

uint64_t native_unloads(void)
{
    return loader_count().unloads;
}

static int find_nearest(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    if (info->dlpi_addr <= search->address && info->dlpi_addr > search->bias)
        search->bias = info->dlpi_addr;
    return 0;
}

static int measure_nearest(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    if (info->dlpi_addr != search->bias)
        return 0;
    search->start = UINTPTR_MAX;
    search->end = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        if (start < search->start)
            search->start = start;
        if (start + segment->p_memsz > search->end)
            search->end = start + segment->p_memsz;
    }
    return search->start <= search->address && search->address < search->end;
}

bool native_module_range(const void *address_inside, uintptr_t *start, uintptr_t *end)
{
    struct search search = {.address = (uintptr_t)address_inside};

    /* Other modules' headers are left alone: touching those of a truncated file raises SIGBUS. */
    dl_iterate_phdr(find_nearest, &search);
    if (!dl_iterate_phdr(measure_nearest, &search))
        return false;
    *start = search.start;
    *end = search.end;
    return true;
}
