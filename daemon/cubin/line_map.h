/* Works out which source position, with its inline chain, each stretch of a cubin's code has. */
#ifndef PCSAMP_DAEMON_CUBIN_LINE_MAP_H
#define PCSAMP_DAEMON_CUBIN_LINE_MAP_H

#include "daemon/cubin/cubin.h"
#include "daemon/cubin/pool.h"

/* Never empty, and inside one function. */
struct line_extent {
    uint64_t address;
    uint32_t size;
    uint32_t position;
};

/* Positions, files and strings are numbered as in table_format.h. */
struct line_map {
    struct buffer extents; /* struct line_extent, in the order of .debug_line */
    struct pool positions; /* struct table_position */
    struct pool files;     /* struct table_file */
    struct pool strings;
};

/*
 * Fills a zeroed map, which the caller releases whatever the outcome. It uses up the cubin's
 * `debug_line`. A failure of the map's own buffer or pools is left there for the caller to find.
 */
int line_map_read(struct line_map *map, struct cubin *cubin, struct error *error);
void line_map_release(struct line_map *map);

#endif
