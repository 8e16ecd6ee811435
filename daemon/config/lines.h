/*
 * Feeds inih the lines of a file as people write them: without the byte order mark, carriage
 * returns, indentation and comments, none of which it treats as they expect, and counted.
 */
#ifndef PCSAMP_DAEMON_CONFIG_LINES_H
#define PCSAMP_DAEMON_CONFIG_LINES_H

#include "protocol/base/error.h"

#include <stdbool.h>
#include <stdio.h>

/* It follows each section's header as a key, since inih tells nothing of an empty section. */
#define SECTION_BEGINS "\x01"
/* In a value, for the caller to turn back. */
#define QUOTED_SEMICOLON '\x02'

/* Fill in the file. */
struct lines {
    FILE *file;
    unsigned number;
    bool after_header;
    bool failed; /* then there are no more lines; the caller may set it too */
    struct error error;
};

/* An ini_reader, whose argument is a struct lines. */
char *lines_next(char *line, int capacity, void *argument);

#endif
