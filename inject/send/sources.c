#include "inject/send/sources.h"

#include "inject/send/source_file.h"
#include "protocol/wire/digest.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    SEEN_SLOTS = 2 * LIMIT_SOURCES,
    CONNECTION_BYTES_MAX = 16 << 20,
};

/* From when the thread was last idle, so that a hung mount is waited for only once. */
static const int64_t READ_LIMIT = SECOND;

struct source {
    struct source *prev, *next;
    struct compiled_file file;
    enum source_fate fate;
    struct buffer text;
    char path[];
};

void sources_init(struct sources *sources, struct link *link, const char *variable)
{
    struct span choice = span_tidy(span_of(variable));

    sources->link = link;
    sources->allowed = choice.size == 0 || span_equals_nocase(choice, "all") ||
                       span_equals_nocase(choice, "files");
    wakeup_init(&sources->wakeup);
    pthread_mutex_init(&sources->lock, NULL);
}

static void put(struct sources *sources, struct source **list, struct source *source)
{
    pthread_mutex_lock(&sources->lock);
    DL_APPEND(*list, source);
    pthread_mutex_unlock(&sources->lock);
}

static struct source *take(struct sources *sources, struct source **list)
{
    pthread_mutex_lock(&sources->lock);
    struct source *source = *list;
    if (source)
        DL_DELETE(*list, source);
    pthread_mutex_unlock(&sources->lock);
    return source;
}

static void dispose(struct sources *sources, struct source *source)
{
    sources->open--;
    buffer_release(&source->text);
    free(source);
}

static void *run(void *argument)
{
    struct sources *sources = argument;

    for (;;) {
        struct source *source = take(sources, &sources->unread);

        if (!source) {
            wakeup_wait(&sources->wakeup, clock_monotonic() + 3600 * SECOND);
            continue;
        }
        source->fate =
            source_file_read(&source->file, CONNECTION_BYTES_MAX - sources->bytes, &source->text);
        sources->bytes += source->text.size;
        put(sources, &sources->unsent, source);
    }
    return NULL;
}

/* False for a file that has come up before, or is past the limit. */
static bool note(struct sources *sources, uint64_t key)
{
    size_t slot = key % SEEN_SLOTS;

    if (!sources->seen)
        sources->seen = calloc(SEEN_SLOTS, sizeof(*sources->seen));
    if (!sources->seen || sources->seen_count == LIMIT_SOURCES)
        return false;
    for (; sources->seen[slot]; slot = (slot + 1) % SEEN_SLOTS) {
        if (sources->seen[slot] == key)
            return false;
    }
    sources->seen[slot] = key;
    sources->seen_count++;
    return true;
}

static void on_file(void *argument, const struct compiled_file *file)
{
    struct sources *sources = argument;
    struct span path = span_of(file->path);

    if (file->size == 0 || file->mtime == 0 ||
        !note(sources, source_key(path, file->size, file->mtime)))
        return;

    struct source *source = calloc(1, sizeof(*source) + path.size + 1);
    if (!source)
        return;
    source->file = *file;
    source->file.path = memcpy(source->path, path.data, path.size);
    source->fate = sources->allowed ? FATE_SHORTAGE : FATE_WITHHELD;
    if (sources->open++ == 0)
        sources->due = clock_monotonic() + READ_LIMIT;
    if (sources->allowed && !sources->has_thread)
        sources->has_thread = thread_start("pcsamp-source", run, sources);
    put(sources, sources->has_thread ? &sources->unread : &sources->unsent, source);
    wakeup_signal(&sources->wakeup);
}

/* An older daemon would copy them into its recordings. */
static bool are_welcome(const struct sources *sources)
{
    return sources->link->daemon_minor >= PROTOCOL_MINOR_SOURCE;
}

void sources_add(struct sources *sources, const struct buffer *cubin)
{
    if (are_welcome(sources))
        file_table_each(cubin, on_file, sources);
}

void sources_send(struct sources *sources)
{
    struct source *source;

    while (are_welcome(sources) && sources->link->out.size < LIMIT_CHUNK &&
           (source = take(sources, &sources->unsent))) {
        struct writer writer = link_begin(sources->link, MESSAGE_SOURCE, 5);

        writer_text(&writer, span_of(source->path));
        writer_uint(&writer, source->file.size);
        writer_uint(&writer, source->file.mtime);
        writer_uint(&writer, source->fate);
        writer_bytes(&writer, source->text.data, source->text.size);
        writer_end(&writer);
        dispose(sources, source);
    }
}

bool sources_are_due(struct sources *sources)
{
    pthread_mutex_lock(&sources->lock);
    bool ready = sources->unsent != NULL;
    pthread_mutex_unlock(&sources->lock);

    return are_welcome(sources) &&
           (ready || (sources->open > 0 && clock_monotonic() < sources->due));
}

void sources_disconnected(struct sources *sources)
{
    struct source *source;

    while ((source = take(sources, &sources->unread)) || (source = take(sources, &sources->unsent)))
        dispose(sources, source);
    free(sources->seen);
    sources->seen = NULL;
    sources->seen_count = 0;
    sources->bytes = 0;
}
