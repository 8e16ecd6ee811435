/*
 * Presents a prepared .debug_line to libdwarf as an object file. libdwarf reaches a line program
 * only through a compilation unit, which -lineinfo does not write, so one is made up for each.
 * All that differs between libdwarf's versions is here.
 */
#ifndef PCSAMP_DAEMON_CUBIN_DEBUG_OBJECT_H
#define PCSAMP_DAEMON_CUBIN_DEBUG_OBJECT_H

#include "daemon/cubin/line_program.h"

#include <libdwarf.h>

struct debug_object;

/* `debug_line` must outlive the object. */
int debug_object_create(const struct buffer *debug_line, const struct line_program *program,
                        struct debug_object **object, struct error *error);
void debug_object_destroy(struct debug_object *object);

Dwarf_Debug debug_object_dwarf(const struct debug_object *object);
/* Where the made-up entry for the program's unit number `unit` lies in .debug_info. */
Dwarf_Off debug_object_entry_offset(size_t unit);

/* Turns libdwarf's error into ours, and frees it. `failure` is NULL after DW_DLV_NO_ENTRY. */
int debug_object_failed(Dwarf_Debug dwarf, Dwarf_Error failure, struct error *error);

#endif
