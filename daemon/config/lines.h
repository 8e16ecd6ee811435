/*
 * Cleans up each line before inih parses it. inih alone cannot read files as people save them: it
 * knows no quotes, no trailing # comment and no lone CR, takes indentation for a continued value,
 * passes over empty sections, and tells its handler no line number.
 */
#ifndef PCSAMP_DAEMON_CONFIG_LINES_H
#define PCSAMP_DAEMON_CONFIG_LINES_H

#include "protocol/base/error.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    LINE_BYTES_MAX = 197 /* without its comment; inih takes no more */
};

/* Stands for a quoted ";" on its way through inih, which would cut the value there. */
#define QUOTED_SEMICOLON '\x02'

/* Set `file`, and zero the rest. */
struct lines {
    FILE *file;
    unsigned number;
    bool failed; /* then there are no more lines; the caller may set it too */
    struct error error;
};

/* Gives an empty line, a [header] or a KEY = VALUE. False at the end, and after a failure. */
bool lines_next(struct lines *lines, char line[static LINE_BYTES_MAX + 1]);

#endif
