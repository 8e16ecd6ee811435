#include "inject/host/native/loader.h"

#include "inject/host/native.h"

#include <link.h>
#include <stdatomic.h>
#include <time.h>

struct search {
    uintptr_t address;
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    size_t rank; /* of the nearest, in the order of loading */
    size_t count;
    struct loader_counts counts;
};

/* A child that is forked while we hold the loader's lock would hang in its first dlopen. */
static atomic_int inside;
static atomic_int forking;

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static int iterate(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    for (inside++; forking > 0; inside++) {
        inside--;
        nap();
    }
    int result = dl_iterate_phdr(visit, argument);
    inside--;
    return result;
}

void native_before_fork(void)
{
    forking++;
    /* We may be waiting for a thread that holds that lock and waits for this one. */
    for (int naps = 0; inside > 0 && naps < 1000; naps++)
        nap();
}

void native_after_fork(bool in_child)
{
    if (in_child)
        inside = 0;
    forking--;
}

static int read_counts(struct dl_phdr_info *info, size_t size, void *counts)
{
    (void)size;
    *(struct loader_counts *)counts = (struct loader_counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

struct loader_counts loader_count(void)
{
    struct loader_counts counts = {0};

    iterate(read_counts, &counts);
    return counts;
}

uint64_t native_unloads(void)
{
    return loader_count().unloads;
}

static int find_nearest(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;

    if (info->dlpi_addr <= search->address && info->dlpi_addr > search->bias) {
        search->bias = info->dlpi_addr;
        search->rank = search->count;
    }
    search->count++;
    read_counts(info, size, &search->counts);
    return 0;
}

bool loader_has_kept(struct loader_counts since, uintptr_t address, uintptr_t bias)
{
    struct search search = {.address = address};

    iterate(find_nearest, &search);
    if (search.counts.unloads == since.unloads)
        return true;
    /*
     * Whatever was loaded since stands at the end of the list, and the program at its start. A
     * module that is being loaded is mapped before it is listed, and then the nearest is another.
     */
    return search.bias == bias &&
           (search.rank == 0 || search.rank + (search.counts.loads - since.loads) < search.count);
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
    iterate(find_nearest, &search);
    if (!iterate(measure_nearest, &search))
        return false;
    *start = search.start;
    *end = search.end;
    return true;
}
