#include "daemon/cubin/line_rows.h"

#include "daemon/cubin/debug_object.h"
#include "daemon/cubin/refusal.h"

#include <stdio.h>
#include <stdlib.h>

static int read_files(struct line_rows *rows, Dwarf_Debug dwarf, Dwarf_Line_Context context,
                      struct error *error)
{
    for (size_t i = 0; i < rows->unit->file_count; i++) {
        Dwarf_Error failure = NULL;
        Dwarf_Unsigned directory_number;
        Dwarf_Unsigned mtime;
        Dwarf_Unsigned size;
        const char *directory = NULL;
        const char *name;

        if (dwarf_srclines_files_data_b(context, (Dwarf_Signed)i + 1, &name, &directory_number,
                                        &mtime, &size, NULL, &failure) != DW_DLV_OK)
            return debug_object_failed(dwarf, failure, error);
        if (directory_number != 0 && name[0] != '/' &&
            dwarf_srclines_include_dir_data(context, (Dwarf_Signed)directory_number, &directory,
                                            &failure) != DW_DLV_OK)
            return debug_object_failed(dwarf, failure, error);

        char *path;
        if (asprintf(&path, "%s%s%s", directory ? directory : "", directory ? "/" : "", name) < 0)
            return out_of_memory(error);
        rows->files[i] = (struct line_file){.path = path, .size = size, .mtime = mtime};
    }
    return 0;
}

static int read_rows(struct line_rows *rows, Dwarf_Debug dwarf, Dwarf_Line_Context context,
                     struct error *error)
{
    Dwarf_Error failure = NULL;
    Dwarf_Line *lines;
    Dwarf_Signed count;

    if (dwarf_srclines_from_linecontext(context, &lines, &count, &failure) != DW_DLV_OK)
        return debug_object_failed(dwarf, failure, error);
    if ((size_t)count != rows->unit->row_count)
        return damaged(error, "libdwarf and the inline walk count different rows");

    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Addr address;
        Dwarf_Unsigned file;
        Dwarf_Unsigned line;
        Dwarf_Bool ends_sequence;

        if (dwarf_lineaddr(lines[i], &address, &failure) != DW_DLV_OK ||
            dwarf_line_srcfileno(lines[i], &file, &failure) != DW_DLV_OK ||
            dwarf_lineno(lines[i], &line, &failure) != DW_DLV_OK ||
            dwarf_lineendsequence(lines[i], &ends_sequence, &failure) != DW_DLV_OK)
            return debug_object_failed(dwarf, failure, error);
        rows->rows[i] = (struct line_row){
            .address = address,
            .file = file <= rows->unit->file_count ? (uint32_t)file : 0,
            .line = line <= UINT32_MAX ? (uint32_t)line : 0,
            .ends_sequence = ends_sequence,
        };
    }
    line_unit_read_inlining(rows->unit, rows->rows);
    return 0;
}

static int read_entry(struct line_rows *rows, Dwarf_Debug dwarf, Dwarf_Die entry,
                      struct error *error)
{
    Dwarf_Error failure = NULL;
    Dwarf_Line_Context context;
    Dwarf_Unsigned version;
    Dwarf_Small tables;

    if (dwarf_srclines_b(entry, &version, &tables, &context, &failure) != DW_DLV_OK)
        return debug_object_failed(dwarf, failure, error);

    int status = read_rows(rows, dwarf, context, error);
    if (status == 0)
        status = read_files(rows, dwarf, context, error);
    dwarf_srclines_dealloc_b(context);
    return status;
}

int line_rows_read(struct line_rows *rows, const struct debug_object *object,
                   const struct line_program *program, size_t unit, struct error *error)
{
    Dwarf_Debug dwarf = debug_object_dwarf(object);
    Dwarf_Error failure = NULL;
    Dwarf_Die entry;

    rows->unit = &program->units[unit];
    rows->rows = calloc(rows->unit->row_count + 1, sizeof(*rows->rows));
    rows->files = calloc(rows->unit->file_count + 1, sizeof(*rows->files));
    if (!rows->rows || !rows->files)
        return out_of_memory(error);
    if (dwarf_offdie_b(dwarf, debug_object_entry_offset(unit), true, &entry, &failure) != DW_DLV_OK)
        return debug_object_failed(dwarf, failure, error);

    int status = read_entry(rows, dwarf, entry, error);
    dwarf_dealloc_die(entry);
    return status;
}

void line_rows_release(struct line_rows *rows)
{
    for (size_t i = 0; rows->files && i < rows->unit->file_count; i++)
        free(rows->files[i].path);
    free(rows->files);
    free(rows->rows);
}
