/*
 * What libdwarf cannot do with NVIDIA's line programs: it stumbles over their longer header, skips
 * their inline opcode, and allocates for as many rows as they ask.
 */
#ifndef PCSAMP_DAEMON_CUBIN_LINE_PROGRAM_H
#define PCSAMP_DAEMON_CUBIN_LINE_PROGRAM_H

#include "daemon/cubin/cubin.h"

enum {
    LINE_PROGRAM_MAX_ROWS = 2000000, /* libdwarf needs 300 bytes for what one byte can ask */
    LINE_PROGRAM_MAX_FILES = 200000,
    LINE_PROGRAM_MAX_UNITS = 10000,
    LINE_UNIT_MAX_FILES = 10000, /* libdwarf searches a list for each */
};

#define NAME_BASE_UNKNOWN UINT64_MAX

struct line_row {
    uint64_t address;
    uint32_t file; /* counted from 1 */
    uint32_t line;
    uint32_t context; /* the call site's row in this sequence, counted from 1; 0 if not inlined */
    uint32_t name;    /* if inlined, the function, as an offset from the unit's `name_base` */
    bool ends_sequence;
};

/* One compiled file's part of .debug_line. */
struct line_unit {
    uint32_t offset;
    const uint8_t *opcodes;
    const uint8_t *end;
    const uint8_t *operand_counts; /* of the standard opcodes, from opcode 1 */
    uint8_t opcode_base;
    size_t file_count;
    size_t row_count;
    bool has_name_base;  /* only a unit with inlining does */
    uint64_t name_base;  /* in .debug_str */
    struct buffer names; /* the `name` of its inlined rows, as uint32_t */
    uint32_t last_name;  /* the largest of them */
};

struct line_program {
    struct line_unit *units;
    size_t unit_count;
};

/*
 * Checks and counts the units of the cubin's `debug_line`, and rewrites their headers in place into
 * plain DWARF. The caller closes the program whatever the outcome.
 */
int line_program_open(struct line_program *program, struct cubin *cubin, struct error *error);
void line_program_close(struct line_program *program);

/* Fills in `context` and `name` of the unit's `row_count` rows. */
void line_unit_read_inlining(const struct line_unit *unit, struct line_row *rows);

#endif
