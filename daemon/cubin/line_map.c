#include "daemon/cubin/line_map.h"

#include "daemon/cubin/debug_object.h"
#include "daemon/cubin/line_rows.h"
#include "daemon/cubin/name_base.h"
#include "daemon/cubin/refusal.h"
#include "daemon/cubin/table_format.h"

#include <stdlib.h>

/* A row as later rows of its sequence see it, when they name it as their call site. */
struct site {
    uint32_t position;
    uint32_t depth;
};

struct unit_reader {
    struct line_map *map;
    const struct cubin *cubin;
    const struct line_rows *rows;
    struct site *sites; /* by row number; number 0 stands for no call site */
    size_t site_count;
};

static bool rows_are_equal(const struct line_row *a, const struct line_row *b)
{
    return a->address == b->address && a->file == b->file && a->line == b->line &&
           a->context == b->context && (a->context == 0 || a->name == b->name);
}

static int add_inlined_name(struct unit_reader *reader, const struct line_row *row, uint32_t *name,
                            struct error *error)
{
    const struct cubin *cubin = reader->cubin;
    uint64_t base = reader->rows->unit->name_base;

    if (base == NAME_BASE_UNKNOWN)
        *name = pool_add_string(&reader->map->strings, "[unknown]");
    else if (base + row->name < cubin->debug_str_size)
        *name = pool_add_string(&reader->map->strings, cubin->debug_str + base + row->name);
    else
        return damaged(error, "an inlined function's name lies outside .debug_str");
    return 0;
}

static int add_source_name(struct unit_reader *reader, const struct cubin_function *function,
                           uint32_t *name, struct error *error)
{
    char *text = cubin_function_source_name(function);

    if (!text)
        return out_of_memory(error);
    *name = pool_add_string(&reader->map->strings, text);
    free(text);
    return 0;
}

static uint32_t add_file(struct line_map *map, const struct line_file *file)
{
    struct table_file stored = {
        .name = pool_add_string(&map->strings, file->path),
        .size = {(uint32_t)file->size, (uint32_t)(file->size >> 32)},
        .mtime = {(uint32_t)file->mtime, (uint32_t)(file->mtime >> 32)},
    };

    return pool_add(&map->files, &stored, sizeof(stored)) / (uint32_t)sizeof(stored);
}

static int add_site(struct unit_reader *reader, const struct line_row *row,
                    const struct cubin_function *function, struct error *error)
{
    struct line_map *map = reader->map;

    if (row->file == 0)
        return damaged(error, "a line row names no known file");
    if (row->context > reader->site_count)
        return damaged(error, "an inlined row comes before its call site");

    struct site caller = reader->sites[row->context];
    if (caller.depth == TABLE_MAX_DEPTH) {
        return error_set(error, -E2BIG,
                         "over the limit of %d functions inlined into each other; mark one of "
                         "them __noinline__",
                         TABLE_MAX_DEPTH);
    }

    struct table_position position = {
        .file = add_file(map, &reader->rows->files[row->file - 1]),
        .line = row->line,
        .caller = caller.position,
    };
    int status = row->context ? add_inlined_name(reader, row, &position.function, error)
                              : add_source_name(reader, function, &position.function, error);
    if (status < 0)
        return status;

    uint32_t offset = pool_add(&map->positions, &position, sizeof(position));
    reader->sites[++reader->site_count] = (struct site){
        .position = offset / (uint32_t)sizeof(position) + 1,
        .depth = caller.depth + 1,
    };
    return 0;
}

/* `last` is the row that ends the sequence. */
static int add_sequence(struct unit_reader *reader, const struct line_row *first,
                        const struct line_row *last, struct error *error)
{
    reader->site_count = 0;
    for (const struct line_row *row = first; row < last; row++) {
        uint64_t end;
        const struct cubin_function *function =
            cubin_function_at(reader->cubin, row->address, &end);

        /* No relocation binds the sequence of a function that the linker dropped. */
        if (!function)
            return 0;
        if (row[1].address < row->address)
            return damaged(error, "line rows run backwards");

        /* ptxas sometimes writes a row twice and numbers it once. */
        if (row == first || !rows_are_equal(row, row - 1)) {
            int status = add_site(reader, row, function, error);
            if (status < 0)
                return status;
        }

        /* A row stops with its function: helpers have no rows, and would inherit this one. */
        if (row[1].address < end)
            end = row[1].address;
        if (end > row->address && row->line != 0) {
            struct line_extent extent = {
                .address = row->address,
                .size = (uint32_t)(end - row->address),
                .position = reader->sites[reader->site_count].position,
            };
            buffer_append(&reader->map->extents, &extent, sizeof(extent));
        }
    }
    return 0;
}

static int add_unit(struct line_map *map, const struct cubin *cubin, const struct line_rows *rows,
                    struct error *error)
{
    const struct line_row *first = rows->rows;
    const struct line_row *end = rows->rows + rows->unit->row_count;
    struct unit_reader reader = {.map = map, .cubin = cubin, .rows = rows};
    int status = 0;

    if (first < end && !end[-1].ends_sequence)
        return damaged(error, "a sequence of line rows has no end");
    reader.sites = calloc(rows->unit->row_count + 1, sizeof(*reader.sites));
    if (!reader.sites)
        return out_of_memory(error);
    for (const struct line_row *row = first; status == 0 && row < end; row++) {
        if (row->ends_sequence) {
            status = add_sequence(&reader, first, row, error);
            first = row + 1;
        }
    }
    free(reader.sites);
    return status;
}

int line_map_read(struct line_map *map, struct cubin *cubin, struct error *error)
{
    struct line_program program;
    struct debug_object *object = NULL;
    int status = line_program_open(&program, cubin, error);

    if (status == 0 && program.unit_count > 0) {
        name_bases_recover(&program, cubin);
        status = debug_object_create(&cubin->debug_line, &program, &object, error);
    }
    for (size_t i = 0; status == 0 && i < program.unit_count; i++) {
        struct line_rows rows;

        if (program.units[i].row_count == 0)
            continue;
        status = line_rows_read(&rows, object, &program, i, error);
        if (status == 0)
            status = add_unit(map, cubin, &rows, error);
        line_rows_release(&rows);
    }
    debug_object_destroy(object);
    line_program_close(&program);
    return status;
}

void line_map_release(struct line_map *map)
{
    pool_release(&map->strings);
    pool_release(&map->files);
    pool_release(&map->positions);
    buffer_release(&map->extents);
}
