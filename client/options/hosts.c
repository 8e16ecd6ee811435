#include "client/options/hosts.h"

#include "client/session/scratch.h"
#include "protocol/base/memory.h"
#include "protocol/wire/socket.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ENTRY_MAX = 512,
    FILE_BYTES_MAX = 8 << 20,
    RANGE_DIGITS_MAX = 18,
    SSH_PORT = 22,
    SLOTS_MAX = 1023, /* so a larger number after a colon is a port */
};

#define RANGE_FORM "a range holds rising numbers, as in node[01-04,07]"

/* ssh passes names to a shell in ProxyCommand and Match exec, so only plain ones are allowed. */
static bool is_word(const char *text, const char *also)
{
    for (const char *c = text; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr("._-", *c) && !strchr(also, *c))
            return false;
    }
    return text[0] && text[0] != '-';
}

/* Cuts `text` down to the host, which may be an IPv6 address, and returns the port or NULL. */
static char *split_port(char **text)
{
    char *colon = strrchr(*text, ':');
    char *close = strchr(*text, ']');

    if (**text == '[' && close && (!close[1] || close + 1 == colon) &&
        memchr(*text, ':', (size_t)(close - *text))) {
        ++*text;
        *close = '\0';
        return close[1] ? close + 2 : NULL;
    }
    if (!colon || colon != strchr(*text, ':'))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

/* Returns what is wrong, or NULL. It takes `text` apart. */
static const char *parse(struct host *host, char *text)
{
    if (text[0] == '/' || text_begins(text, "./")) {
        host->socket = must_strdup(text);
        return strlen(text) > SOCKET_PATH_MAX ? "a socket's path has at most 107 bytes" : NULL;
    }
    text += text_begins(text, "ssh://") ? strlen("ssh://") : 0;

    char *socket = strstr(text, ":/");
    if (socket) {
        *socket++ = '\0';
        host->socket = must_strdup(socket);
        if (!socket_is_forwardable(socket))
            return "ssh cannot forward a path that is over 107 bytes or holds any of : % $ \\ [ ]";
    }

    char *at = strrchr(text, '@');
    char *name = at ? at + 1 : text;
    char *port = split_port(&name);
    uint64_t number = 0;

    if (at)
        *at = '\0';
    if (strstr(name, "\xc2\xa0"))
        return "it holds a no-break space (U+00A0); type a plain space in its place";
    if (strpbrk(name, "[]"))
        return RANGE_FORM;
    if ((at && !is_word(text, "@")) || !is_word(name, ":"))
        return "write [USER@]HOST[:PORT][:/SOCKET], with letters, digits and . _ - in the names, "
               "or give it a Host entry in ~/.ssh/config";
    if (port && !span_number(span_of(port), 1, UINT16_MAX, &number))
        return "a port is a number from 1 to 65535, and a socket's path begins with /";
    if (port)
        snprintf(host->port, sizeof(host->port), "%u", (uint16_t)number);
    host->destination = must_asprintf("%s%s%s", at ? text : "", at ? "@" : "", name);
    return NULL;
}

static void release_host(struct host *host)
{
    free(host->socket);
    free(host->destination);
    free(host->name);
}

static int refuse(struct span entry, const char *why, struct error *error)
{
    char shown[80];

    return error_set(error, -EINVAL, "\"%s\" is no host: %s",
                     text_escape_into(shown, sizeof(shown), entry), why);
}

static int too_many(struct error *error)
{
    return error_set(error, -E2BIG,
                     "there are more than %d hosts; dump them in groups, and merge the files",
                     HOSTS_MAX);
}

static int add(struct hosts *hosts, struct span entry, struct error *error)
{
    struct host host = {0};
    char text[ENTRY_MAX + 1];

    span_copy(entry, text, sizeof(text));
    for (size_t i = 0; i < hosts->count; i++) {
        if (!strcmp(hosts->items[i].name, text))
            return 0;
    }
    if (hosts->count == HOSTS_MAX)
        return too_many(error);
    host.name = must_strdup(text);

    const char *wrong =
        strlen(text) < entry.size ? "it is too long, or not text" : parse(&host, text);
    if (wrong) {
        release_host(&host);
        return refuse(entry, wrong, error);
    }
    hosts->items = must_grow(hosts->items, &hosts->room, hosts->count + 1, sizeof(host));
    hosts->items[hosts->count++] = host;
    return 0;
}

static bool is_number(struct span word)
{
    for (size_t i = 0; i < word.size; i++) {
        if (!isdigit((unsigned char)word.data[i]))
            return false;
    }
    return word.size > 0;
}

/* What stands between the first brackets, unless they hold an IPv6 address or lie in a path. */
static struct span find_range(struct span entry)
{
    struct span rest = entry;

    if (entry.size > strlen("ssh://") && !memcmp(entry.data, "ssh://", strlen("ssh://")))
        rest = (struct span){entry.data + strlen("ssh://"), entry.size - strlen("ssh://")};

    struct span name = span_split(&rest, "/[");
    if (rest.size == 0 || name.data[name.size] != '[' || !memchr(rest.data, ']', rest.size))
        return span_of(NULL);

    struct span range = span_split(&rest, "]");
    return memchr(range.data, ':', range.size) ? span_of(NULL) : range;
}

/* One item of a range: 7, or 01-04, whose first number's digits give the width. */
static bool read_bounds(struct span item, uint64_t *first, uint64_t *last, int *width)
{
    bool single = !memchr(item.data, '-', item.size);
    struct span from = span_split(&item, "-");
    struct span to = single ? from : item;

    *width = (int)from.size;
    return is_number(from) && is_number(to) && from.size <= RANGE_DIGITS_MAX &&
           span_number(from, 0, INT64_MAX, first) && span_number(to, *first, INT64_MAX, last);
}

/* Appends a line for each name that the entry's first range gives. */
static int expand_range(struct span entry, struct span range, struct buffer *names, size_t *count,
                        struct error *error)
{
    const char *tail = range.data + range.size + 1;
    uint64_t first;
    uint64_t last;
    int width;

    for (struct span items = range; items.size > 0;) {
        if (!read_bounds(span_tidy(span_split(&items, ",")), &first, &last, &width))
            return refuse(entry, RANGE_FORM, error);
        if (last - first >= HOSTS_MAX - *count)
            return too_many(error);
        for (; first <= last; first++, ++*count)
            buffer_printf(names, "%.*s%0*" PRIu64 "%.*s\n", (int)(range.data - 1 - entry.data),
                          entry.data, width, first, (int)(entry.data + entry.size - tail), tail);
    }
    return 0;
}

/* Slurm's and pdsh's node[01-04,07]. Each round expands one range of every name. */
static int add_expanded(struct hosts *hosts, struct span entry, struct error *error)
{
    if (find_range(entry).size == 0 || entry.size > ENTRY_MAX ||
        memchr(entry.data, '\n', entry.size) || memchr(entry.data, '\0', entry.size))
        return add(hosts, entry, error);

    char *names = must_asprintf("%.*s", (int)entry.size, entry.data);
    int result = 0;

    while (result == 0 && names[0]) {
        struct buffer next = {0};
        size_t count = 0;

        for (struct span rest = span_of(names); result == 0 && rest.size > 0;) {
            struct span name = span_split(&rest, "\n");
            struct span range = find_range(name);

            result = range.size > 0 ? expand_range(name, range, &next, &count, error)
                                    : add(hosts, name, error);
        }
        free(names);
        names = must_buffer_string(&next);
    }
    free(names);
    return result;
}

/* As span_split(), but a separator between brackets does not count. */
static struct span next_entry(struct span *rest, const char *separators)
{
    const char *start = rest->data;
    struct span piece;
    bool open = false;

    do {
        piece = span_split(rest, separators);
        for (size_t i = 0; i < piece.size; i++)
            open = piece.data[i] == '[' || (open && piece.data[i] != ']');
    } while (open && rest->size > 0);
    return span_tidy((struct span){start, (size_t)(piece.data + piece.size - start)});
}

int hosts_add(struct hosts *hosts, struct span list, struct error *error)
{
    int result = error_set(error, -EINVAL, "--host takes [USER@]HOST");

    /* Quotes may stand around the list, or around each entry. */
    for (struct span rest = span_tidy(list); rest.size > 0;) {
        struct span entry = next_entry(&rest, ",\"'");

        if (entry.size > 0 && (result = add_expanded(hosts, entry, error)) < 0)
            break;
    }
    return result;
}

/* Empty at the line's end. */
static struct span next_word(struct span *rest)
{
    struct span word = span_of(NULL);

    while (word.size == 0 && rest->size > 0)
        word = next_entry(rest, " \t\r,\"'");
    return word;
}

/* If the word begins KEY=VALUE, with or without blanks around the sign, takes the rest of that. */
static bool skip_setting(struct span word, struct span *rest)
{
    struct span value = word;
    struct span key = span_split(&value, "=:/");
    struct span after = *rest;

    if (key.size == word.size) {
        value = next_word(&after);
        if (value.size == 0 || value.data[0] != '=')
            return false;
        value.size--;
    } else if (word.data[key.size] != '=') {
        return false;
    }
    if (value.size == 0)
        next_word(&after);
    *rest = after;
    return true;
}

/* Refuses HOST:N where N could be a port, or MPICH's number of processes. */
static int check_colon(struct span word, struct error *error)
{
    struct span number = word;
    struct span name = span_split(&number, ":");
    char shown[80];
    uint64_t value;

    if (memchr(name.data, '@', name.size) || memchr(name.data, '/', name.size) ||
        !is_number(number) || !span_number(number, 1, SLOTS_MAX, &value) || value == SSH_PORT)
        return 0;
    text_escape_into(shown, sizeof(shown), word);
    return error_set(error, -EINVAL,
                     "\"%s\" may give a port or, as for MPICH, a number of processes; write "
                     "ssh://%s for a port, or drop the numbers: cut -d: -f1 FILE | pcsampctl "
                     "--hosts - ...",
                     shown, shown);
}

/* Launchers' host files say more after a name: slots=8, or just 8. */
static int add_line(struct hosts *hosts, struct span line, struct error *error)
{
    struct span rest = span_tidy(span_split(&line, "#"));
    size_t names = 0;
    size_t counts = 0;

    for (struct span word; (word = next_word(&rest)).size > 0;) {
        int result = 0;

        if (skip_setting(word, &rest)) {
            if (names == 0)
                return refuse(word, "it begins a setting; put the host's name first", error);
        } else if (is_number(word)) {
            if (++counts > names)
                return refuse(word,
                              "a number counts the slots of the name before it; write ssh:// "
                              "before a host that is named by a number",
                              error);
        } else if ((result = check_colon(word, error)) == 0) {
            result = add_expanded(hosts, word, error);
            names++;
        }
        if (result < 0)
            return result;
    }
    if (counts > 0 && counts < names)
        return error_set(error, -EINVAL,
                         "some words have a number of slots and some have none, so not all may be "
                         "hosts; keep only the names, as with awk '{print $1}'");
    return 0;
}

static int read_whole(const char *path, struct buffer *text, struct error *error)
{
    FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;

    if (!buffer_reserve(text, FILE_BYTES_MAX + 1))
        memory_exhausted();
    text->size = file ? fread(text->data, 1, FILE_BYTES_MAX + 1, file) : 0;

    int result = !file || ferror(file) ? error_set(error, -EIO, "cannot read the hosts in %s: %s",
                                                   path, strerror(errno))
                                       : 0;
    if (file && file != stdin)
        fclose(file);
    if (text->size > FILE_BYTES_MAX)
        return error_set(error, -E2BIG,
                         "%s is larger than 8 MiB; name a file with a host on each line", path);
    return result;
}

int hosts_read(struct hosts *hosts, const char *path, struct error *error)
{
    struct buffer text = {0};
    int result = read_whole(path, &text, error);
    struct span rest = {(const char *)text.data, text.size};
    struct error cause;

    hosts->listed = true;
    for (size_t line = 1; result == 0 && rest.size > 0; line++) {
        result = add_line(hosts, span_split(&rest, "\n"), &cause);
        if (result < 0)
            error_format(error, "%s, line %zu: %s", path, line, cause.text);
    }
    buffer_release(&text);
    if (result == 0 && hosts->count == 0)
        return error_set(error, -EINVAL, "%s names no host; write one on each line", path);
    return result;
}

const char *host_short_name(const struct host *host)
{
    if (!host->destination)
        return text_basename(host->socket);
    return strchr(host->destination, '@') ? strrchr(host->destination, '@') + 1 : host->destination;
}

bool hosts_are_many(const struct hosts *hosts)
{
    return hosts->count > 1 || hosts->listed;
}

void hosts_release(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        release_host(&hosts->items[i]);
    free(hosts->items);
    *hosts = (struct hosts){0};
}
