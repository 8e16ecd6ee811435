#include "daemon/config/lines.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum {
    RAW_MAX = 4096,
    LINES_MAX = 20000,
    HEADER_MAX = 50, /* with its brackets */
};

#define FAIL(lines, ...) (error_format(&(lines)->error, __VA_ARGS__), (lines)->failed = true)

/* Returns false at the end of the file, and after a failure. */
static bool read_raw(struct lines *lines, char raw[static RAW_MAX + 1])
{
    size_t size = 0;
    int letter;

    lines->number++;
    while ((letter = getc(lines->file)) != EOF && letter != '\n' && letter != '\r') {
        if ((letter < ' ' && letter != '\t' && letter != '\f') || size == RAW_MAX) {
            FAIL(lines, size == RAW_MAX ? "the line is too long; is this a configuration file?"
                                        : "this is not plain text; save the file as UTF-8");
            return false;
        }
        raw[size++] = (char)letter;
    }
    raw[size] = '\0';
    if (letter == '\r' && (letter = getc(lines->file)) != '\n')
        ungetc(letter, lines->file);
    if (ferror(lines->file))
        FAIL(lines, "cannot be read: %s", strerror(errno));
    else if (lines->number > LINES_MAX)
        FAIL(lines, "there are more than %d lines; is this a configuration file?", LINES_MAX);
    return !lines->failed && (size > 0 || letter != EOF);
}

/* Names the invisible Unicode space at `text`, as pasted from a web page; or NULL. */
static const char *false_blank_at(const char *text, char before)
{
    static const struct {
        const char *bytes, *name;
    } blanks[] = {
        {"\xc2\xa0", "a no-break space (U+00A0)"},
        {"\xe2\x80\x87", "a no-break figure space (U+2007)"},
        {"\xe2\x80\x89", "a thin space (U+2009)"},
        {"\xe2\x80\x8b", "a zero-width space (U+200B)"},
        {"\xe2\x80\xaf", "a narrow no-break space (U+202F)"},
        {"\xe3\x80\x80", "an ideographic space (U+3000)"},
        {"\xef\xbb\xbf", "a zero-width no-break space (U+FEFF)"},
    };

    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        if (text_begins(text, blanks[i].bytes))
            return blanks[i].name;
    }
    return *text == '\xa0' && isascii(before) ? "a no-break space (Latin-1's 0xA0)" : NULL;
}

/*
 * Cuts off a comment, which begins with # or ; after a blank and outside quotes. Fails on an
 * invisible space that is in neither.
 */
static void cut_comment(struct lines *lines, char *text)
{
    const char *start = text;
    const char *closing = NULL;
    char before = ' ';

    for (; *text; before = *text++) {
        const char *blank = closing ? NULL : false_blank_at(text, before);

        if (blank) {
            FAIL(lines, "there is %s at byte %td; delete it, or type a plain space in its place",
                 blank, text - start + 1);
            return;
        }
        if (closing) {
            if (*text == ';')
                *text = QUOTED_SEMICOLON;
            closing = text == closing ? NULL : closing;
        } else if ((*text == '"' || *text == '\'') && strchr(" \t=:,", before)) {
            closing = strchr(text + 1, *text);
        } else if ((*text == '#' || *text == ';') && strchr(" \t]\"'", before)) {
            *text = '\0';
            return;
        }
    }
}

static struct span trim(struct lines *lines, char *raw)
{
    static const char bom[] = "\xef\xbb\xbf";
    struct span text;

    raw += strncmp(raw, bom, strlen(bom)) ? 0 : strlen(bom);
    cut_comment(lines, raw);
    text = span_of(raw + strspn(raw, " \t\f"));
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

bool lines_next(struct lines *lines, char line[static LINE_BYTES_MAX + 1])
{
    char raw[RAW_MAX + 1] = "";

    if (lines->failed || !read_raw(lines, raw))
        return false;

    struct span text = trim(lines, raw);
    if (lines->failed)
        return false;
    span_copy(text, line, LINE_BYTES_MAX + 1);

    int key = (int)strcspn(text.data, "=: \t");
    if (line[0] == '[' && (strchr(line, ']') != &line[strlen(line) - 1] || text.size > HEADER_MAX))
        FAIL(
            lines,
            "a section's header stands alone on its line, as in [limits], and has at most %d bytes",
            HEADER_MAX);
    else if (text.size > LINE_BYTES_MAX)
        FAIL(lines, "%.*s: the line has more than %d bytes; use a pattern, or repeat the key", key,
             text.data, LINE_BYTES_MAX);
    else if (line[0] && line[0] != '[' && !strpbrk(line, "=:"))
        FAIL(lines, "%.*s has no value; write KEY = VALUE", key, text.data);
    return !lines->failed;
}
