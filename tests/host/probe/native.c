#include "inject/loader/loader.h"
#include "tests/host/probe/probe.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECORDED_MAX = 256,
};

static struct native_symbols symbols;
static uintptr_t recorded[RECORDED_MAX];
static long recorded_count;
static long allocations_left = -1;
static atomic_long allocated_bytes;

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void __real_free(void *memory);
void __wrap_free(void *memory);

void *__wrap_calloc(size_t count, size_t size)
{
    if (allocations_left >= 0 && allocations_left-- == 0)
        return NULL;

    void *memory = __real_calloc(count, size);
    allocated_bytes += (long)malloc_usable_size(memory);
    return memory;
}

void __wrap_free(void *memory)
{
    allocated_bytes -= (long)malloc_usable_size(memory);
    __real_free(memory);
}

void probe_fail_after(long count)
{
    allocations_left = count;
}

long probe_allocated_bytes(void)
{
    return allocated_bytes;
}

int probe_prepare(void)
{
    return (int)native_prepare();
}

long probe_addresses(uintptr_t *addresses, size_t max, uintptr_t start, uintptr_t end)
{
    bool truncated;
    long count = (long)native_walk(addresses, max, (struct extent){start, end}, &truncated);

    return truncated ? -count : count;
}

void probe_record(void)
{
    bool truncated;
    long count = (long)native_walk(recorded, RECORDED_MAX, (struct extent){0}, &truncated);

    recorded_count = truncated ? -count : count;
}

long probe_recorded(uintptr_t *addresses)
{
    memcpy(addresses, recorded, (size_t)labs(recorded_count) * sizeof(*recorded));
    return recorded_count;
}

bool probe_describe(uintptr_t address, struct native_place *place)
{
    return native_describe(&symbols, address, place);
}

void probe_release(void)
{
    native_symbols_release(&symbols);
}

uint64_t probe_unloads(void)
{
    return loader_unloads();
}

bool probe_range(const void *address, uintptr_t *start, uintptr_t *end)
{
    return loader_module_range(address, start, end);
}
