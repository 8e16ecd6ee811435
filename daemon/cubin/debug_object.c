#include "daemon/cubin/debug_object.h"

#include "daemon/cubin/refusal.h"

#include <dwarf.h>
#include <elf.h>
#include <stdlib.h>

/* libdwarf 0.1 renamed the access structs and their members, and began to define this macro. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Section_a access_section;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Small byte_order;
#if DW_LIBDWARF_VERSION_MAJOR > 0 || DW_LIBDWARF_VERSION_MINOR >= 7
typedef Dwarf_Unsigned section_number;
#else
typedef Dwarf_Half section_number;
#endif
#define LITTLE_ENDIAN_ORDER DW_END_little
#define SECTION_FIELD(name) as_##name
#define METHOD(name) om_##name
#define finish_object(dwarf) dwarf_object_finish(dwarf)
#else
typedef Dwarf_Obj_Access_Section access_section;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Endianness byte_order;
typedef Dwarf_Half section_number;
#define LITTLE_ENDIAN_ORDER DW_OBJECT_LSB
#define SECTION_FIELD(name) name
#define METHOD(name) name
#define finish_object(dwarf) dwarf_object_finish(dwarf, NULL)
#endif

enum {
    SECTION_NONE,
    SECTION_ABBREV,
    SECTION_INFO,
    SECTION_LINE,
    SECTION_COUNT,
};

enum {
    OFFSET_SIZE = 4,
    ADDRESS_SIZE = 8,
    ABBREVIATION = 1,
};

static const char *const section_names[] = {"", ".debug_abbrev", ".debug_info", ".debug_line"};

static const uint8_t abbreviations[] = {
    ABBREVIATION, DW_TAG_compile_unit, DW_CHILDREN_no, DW_AT_stmt_list, DW_FORM_data4, 0, 0, 0,
};

/* A DWARF 2 compilation unit whose one entry only points at a line program. */
struct made_up_unit {
    uint32_t length;
    uint16_t version;
    uint32_t abbreviations_offset;
    uint8_t address_size;
    uint8_t abbreviation;
    uint32_t line_offset;
} __attribute__((packed));

struct debug_object {
    struct buffer sections[SECTION_COUNT]; /* .debug_line is borrowed */
    access_interface interface;
    Dwarf_Debug dwarf;
};

static int get_section_info(void *context, section_number number, access_section *section,
                            int *error)
{
    const struct debug_object *object = context;

    (void)error;
    if (number >= SECTION_COUNT)
        return DW_DLV_NO_ENTRY;
    *section = (access_section){
        .SECTION_FIELD(name) = section_names[number],
        .SECTION_FIELD(type) = number == SECTION_NONE ? SHT_NULL : SHT_PROGBITS,
        .SECTION_FIELD(size) = object->sections[number].size,
    };
    return DW_DLV_OK;
}

static int load_section(void *context, section_number number, Dwarf_Small **data, int *error)
{
    const struct debug_object *object = context;

    (void)error;
    if (number == SECTION_NONE || number >= SECTION_COUNT)
        return DW_DLV_NO_ENTRY;
    *data = object->sections[number].data;
    return DW_DLV_OK;
}

static byte_order get_byte_order(void *context)
{
    (void)context;
    return LITTLE_ENDIAN_ORDER;
}

static Dwarf_Small get_length_size(void *context)
{
    (void)context;
    return OFFSET_SIZE;
}

static Dwarf_Small get_pointer_size(void *context)
{
    (void)context;
    return ADDRESS_SIZE;
}

static Dwarf_Unsigned get_section_count(void *context)
{
    (void)context;
    return SECTION_COUNT;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
static Dwarf_Unsigned get_filesize(void *context)
{
    const struct debug_object *object = context;
    Dwarf_Unsigned size = sizeof(Elf64_Ehdr);

    for (size_t i = 0; i < SECTION_COUNT; i++)
        size += object->sections[i].size;
    return size;
}
#endif

static const access_methods methods = {
    .METHOD(get_section_info) = get_section_info,
    .METHOD(get_byte_order) = get_byte_order,
    .METHOD(get_length_size) = get_length_size,
    .METHOD(get_pointer_size) = get_pointer_size,
    .METHOD(get_section_count) = get_section_count,
    .METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
    .METHOD(get_filesize) = get_filesize,
#endif
};

static int start(struct debug_object *object, const struct line_program *program,
                 struct error *error)
{
    Dwarf_Error failure = NULL;

    buffer_append(&object->sections[SECTION_ABBREV], abbreviations, sizeof(abbreviations));
    for (size_t i = 0; i < program->unit_count; i++) {
        struct made_up_unit unit = {
            .length = sizeof(unit) - sizeof(unit.length),
            .version = 2,
            .address_size = ADDRESS_SIZE,
            .abbreviation = ABBREVIATION,
            .line_offset = program->units[i].offset,
        };
        buffer_append(&object->sections[SECTION_INFO], &unit, sizeof(unit));
    }
    if (object->sections[SECTION_ABBREV].failed || object->sections[SECTION_INFO].failed)
        return out_of_memory(error);

    object->interface = (access_interface){object, &methods};
    if (dwarf_object_init_b(&object->interface, NULL, NULL, DW_GROUPNUMBER_ANY, &object->dwarf,
                            &failure) != DW_DLV_OK)
        return debug_object_failed(NULL, failure, error);
    return 0;
}

int debug_object_create(const struct buffer *debug_line, const struct line_program *program,
                        struct debug_object **object, struct error *error)
{
    struct debug_object *created = calloc(1, sizeof(*created));

    if (!created)
        return out_of_memory(error);
    created->sections[SECTION_LINE] = *debug_line;

    int status = start(created, program, error);
    if (status < 0) {
        debug_object_destroy(created);
        return status;
    }
    *object = created;
    return 0;
}

void debug_object_destroy(struct debug_object *object)
{
    if (!object)
        return;
    if (object->dwarf)
        finish_object(object->dwarf);
    buffer_release(&object->sections[SECTION_INFO]);
    buffer_release(&object->sections[SECTION_ABBREV]);
    free(object);
}

Dwarf_Debug debug_object_dwarf(const struct debug_object *object)
{
    return object->dwarf;
}

Dwarf_Off debug_object_entry_offset(size_t unit)
{
    return unit * sizeof(struct made_up_unit) + offsetof(struct made_up_unit, abbreviation);
}

int debug_object_failed(Dwarf_Debug dwarf, Dwarf_Error failure, struct error *error)
{
    int status = damaged(error, failure ? dwarf_errmsg(failure) : "libdwarf finds no line table");

    if (failure)
        dwarf_dealloc_error(dwarf, failure);
    return status;
}
