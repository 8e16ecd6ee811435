#include "client/remote/hosts.h"

#include "protocol/base/memory.h"
#include "protocol/wire/socket.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ENTRY_MOST = 512,
    FILE_BYTES_MOST = 8 << 20,
};

bool socket_is_forwardable(const char *path)
{
    for (const char *c = path; *c; c++) {
        if ((unsigned char)*c < ' ' || strchr(":%$\\[]", *c))
            return false;
    }
    return path[0] == '/' && strlen(path) <= SOCKET_PATH_MOST;
}

/* ssh passes names to a shell in ProxyCommand and Match exec, so nothing else gets that far. */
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
        return strlen(text) > SOCKET_PATH_MOST ? "a socket's path has at most 107 bytes" : NULL;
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
    if (strchr(name, '['))
        return "list a Slurm range first, as in scontrol show hostnames | pcsampctl --hosts -";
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

static int add(struct hosts *hosts, struct span entry, struct error *error)
{
    struct host host = {0};
    char text[ENTRY_MOST + 1];
    char shown[80];

    span_copy(entry, text, sizeof(text));
    for (size_t i = 0; i < hosts->count; i++) {
        if (!strcmp(hosts->items[i].name, text))
            return 0;
    }
    if (hosts->count == HOSTS_MOST)
        return error_set(error, -E2BIG,
                         "there are more than %d hosts; dump them in groups, and merge the files",
                         HOSTS_MOST);
    host.name = must_strdup(text);

    const char *wrong =
        strlen(text) < entry.size ? "it is too long, or not text" : parse(&host, text);
    if (wrong) {
        release_host(&host);
        return error_set(error, -EINVAL, "\"%s\" is no host: %s",
                         text_escape_into(shown, sizeof(shown), entry), wrong);
    }
    hosts->items = must_grow(hosts->items, &hosts->room, hosts->count + 1, sizeof(host));
    hosts->items[hosts->count++] = host;
    return 0;
}

int hosts_add(struct hosts *hosts, struct span list, struct error *error)
{
    int result = error_set(error, -EINVAL, "--host takes [USER@]HOST");

    /* Quotes may stand around the list, or around each entry. */
    for (struct span rest = span_tidy(list); rest.size > 0;) {
        struct span entry = span_tidy(span_split(&rest, ",\"'"));

        if (entry.size > 0 && (result = add(hosts, entry, error)) < 0)
            break;
    }
    return result;
}

/* MPI's and DeepSpeed's host files say more after the name, as in slots=8. */
static int add_line(struct hosts *hosts, struct span line, struct error *error)
{
    struct span rest = span_tidy(span_split(&line, "#"));
    int result = 0;

    while (result == 0 && rest.size > 0) {
        struct span word = span_tidy(span_split(&rest, " \t\r,\"'"));

        if (word.size > 0 &&
            (!memchr(word.data, '=', word.size) || memchr(word.data, '/', word.size)))
            result = add(hosts, word, error);
    }
    return result;
}

static int read_whole(const char *path, struct buffer *text, struct error *error)
{
    FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;

    if (!buffer_reserve(text, FILE_BYTES_MOST + 1))
        memory_exhausted();
    text->size = file ? fread(text->data, 1, FILE_BYTES_MOST + 1, file) : 0;

    int result = !file || ferror(file) ? error_set(error, -EIO, "cannot read the hosts in %s: %s",
                                                   path, strerror(errno))
                                       : 0;
    if (file && file != stdin)
        fclose(file);
    if (text->size > FILE_BYTES_MOST)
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
