/*
 * A module's .eh_frame_hdr is a sorted index of its functions. It leads to a function's record in
 * .eh_frame (the FDE), and that to a record which many share (the CIE). The Linux Standard Base has
 * the formats.
 */
#include "inject/stack/native/unwind_tables.h"

#include "inject/loader/loader.h"

#include <dlfcn.h>
#include <string.h>

/* DWARF's codes for the way in which a number is stored. */
enum {
    ENCODING_POINTER = 0x00,
    ENCODING_UINT16 = 0x02,
    ENCODING_UINT32 = 0x03,
    ENCODING_UINT64 = 0x04,
    ENCODING_SIGNED = 0x08,
    ENCODING_WIDTH_MASK = 0x07,
    ENCODING_FROM_INDEX = 0x30,
    ENCODING_ALIGNED = 0x50,
    ENCODING_BASE_MASK = 0x70,
    ENCODING_UNKNOWN = 0xff,
};

/* .eh_frame_hdr, as every linker writes it. Offsets count from its start. */
struct function_index {
    uint8_t version;
    uint8_t records_encoding, count_encoding, entry_encoding;
    int32_t records;
    uint32_t count;
    struct index_entry {
        int32_t function, record;
    } entries[];
};

/* glibc's struct dl_find_object on 64-bit machines, which older headers lack. */
struct found_object {
    uint64_t flags;
    void *start, *end, *map;
    const struct function_index *index;
    uint64_t reserved[7];
};

/* libgcc's struct dwarf_eh_bases. Only the last has a use on 64-bit machines. */
struct unwind_bases {
    const void *text, *data, *function;
};

static int (*find_object)(const void *address, struct found_object *found);

/* The module cannot be unloaded meanwhile, as its code is on this thread's stack. */
static const struct function_index *find_index(const void *address)
{
    struct found_object object;
    struct loader_module module;

    if (find_object)
        return find_object(address, &object) == 0 ? object.index : NULL;
    if (!loader_find((uintptr_t)address, &module))
        return NULL;
    for (size_t i = 0; i < module.segment_count; i++) {
        if (module.segments[i].p_type == PT_GNU_EH_FRAME)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            return (const void *)(module.bias + module.segments[i].p_vaddr);
    }
    return NULL;
}

/* 0 for the encodings that have no fixed width or place. */
static size_t width_of(unsigned encoding)
{
    static const uint8_t widths[ENCODING_WIDTH_MASK + 1] = {
        [ENCODING_POINTER] = sizeof(void *),
        [ENCODING_UINT16] = 2,
        [ENCODING_UINT32] = 4,
        [ENCODING_UINT64] = 8,
    };

    return (encoding & ENCODING_BASE_MASK) == ENCODING_ALIGNED
               ? 0
               : widths[encoding & ENCODING_WIDTH_MASK];
}

/* The last function that begins at or before the address. */
static const struct index_entry *search(const struct function_index *index, const void *address)
{
    intptr_t offset = (intptr_t)address - (intptr_t)index;
    size_t low = 0;

    if (index->version != 1 || width_of(index->records_encoding) != sizeof(index->records) ||
        index->count_encoding != ENCODING_UINT32 ||
        index->entry_encoding != (ENCODING_FROM_INDEX | ENCODING_SIGNED | ENCODING_UINT32))
        return NULL;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (index->entries[middle].function <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &index->entries[low - 1] : NULL;
}

static const uint8_t *skip_leb128(const uint8_t *at)
{
    while (*at & 0x80)
        at++;
    return at + 1;
}

/* How a CIE's functions store their addresses. Letters in its head tell which fields it has. */
static unsigned address_encoding(const uint8_t *shared)
{
    unsigned version = shared[8];
    const char *letters = (const char *)shared + 9;
    const uint8_t *at = (const uint8_t *)letters + strlen(letters) + 1;

    if (letters[0] != 'z')
        return ENCODING_POINTER;
    at += version >= 4 ? 2 : 0;                   /* the sizes of an address and a segment */
    at = skip_leb128(skip_leb128(at));            /* the alignments of code and data */
    at = version == 1 ? at + 1 : skip_leb128(at); /* the return address's register */
    at = skip_leb128(at);                         /* the size of the lettered fields */
    for (letters++; *letters; letters++) {
        if (*letters == 'R')
            return *at;
        if (*letters == 'P' && width_of(*at))
            at += 1 + width_of(*at);
        else if (*letters == 'L')
            at++;
        else if (*letters != 'S' && *letters != 'B')
            return ENCODING_UNKNOWN;
    }
    return ENCODING_POINTER;
}

/* An FDE begins with its length, the distance back to its CIE, and its code's start and size. */
static uint64_t code_size(const uint8_t *record)
{
    uint32_t distance;
    uint64_t size = 0;

    memcpy(&distance, record + 4, sizeof(distance));
    size_t width = width_of(address_encoding(record + 4 - distance));
    /* CUDA runs only on little-endian machines. */
    memcpy(&size, record + 8 + width, width);
    return size;
}

const void *_Unwind_Find_FDE(void *address, struct unwind_bases *bases);

const void *_Unwind_Find_FDE(void *address, struct unwind_bases *bases)
{
    const struct function_index *index = find_index(address);
    const struct index_entry *entry = index ? search(index, address) : NULL;

    if (!entry)
        return NULL;
    const uint8_t *function = (const uint8_t *)index + entry->function;
    const uint8_t *record = (const uint8_t *)index + entry->record;
    *bases = (struct unwind_bases){.function = function};
    return (uintptr_t)address - (uintptr_t)function < code_size(record) ? record : NULL;
}

enum native_support unwind_tables_prepare(void)
{
    struct unwind_bases ignored;

    loader_enter();
    find_object = dlvsym(RTLD_DEFAULT, "_dl_find_object", "GLIBC_2.35");
    loader_leave();
    /* libgcc aborts if it finds no information for its own frame. */
    if (!_Unwind_Find_FDE((void *)unwind_tables_prepare, &ignored))
        return NATIVE_ABSENT;
    return find_object ? NATIVE_SUPPORTED : NATIVE_LOCKING;
}
