#include "client/views/lines.h"

#include "protocol/base/memory.h"
#include "protocol/health/health.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void lines_print(FILE *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = must_vasprintf_escaped(format, arguments);
    va_end(arguments);

    fprintf(out, "%s\n", text);
    free(text);
}

void lines_print_all(FILE *out, const json_t *lines)
{
    json_t *line;
    size_t index;

    json_array_foreach (lines, index, line)
        lines_print(out, "%s", json_is_string(line) ? json_string_value(line) : "");
}

void lines_print_health(FILE *out, const json_t *document)
{
    json_t *lines = health_lines(document);

    lines_print_all(out, lines);
    json_decref(lines);
}

void lines_print_json(FILE *out, const json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    fputc('\n', out);
}
