/* One unit's rows and file names: libdwarf's reading of it, joined with the inline walk. */
#ifndef PCSAMP_DAEMON_CUBIN_LINE_ROWS_H
#define PCSAMP_DAEMON_CUBIN_LINE_ROWS_H

#include "daemon/cubin/line_program.h"

struct debug_object;

struct line_file {
    char *path; /* with its directory */
    uint64_t size;
    uint64_t mtime;
};

struct line_rows {
    const struct line_unit *unit;
    struct line_row *rows;   /* unit->row_count, each with a `file` that `files` has, or 0 */
    struct line_file *files; /* unit->file_count */
};

/* Reads the program's unit number `unit`. The caller releases the rows whatever the outcome. */
int line_rows_read(struct line_rows *rows, const struct debug_object *object,
                   const struct line_program *program, size_t unit, struct error *error);
void line_rows_release(struct line_rows *rows);

#endif
