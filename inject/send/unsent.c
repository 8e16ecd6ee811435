#include "inject/send/unsent.h"

struct entry {
    uint64_t end; /* of its message, in the connection's stream */
    uint64_t amount;
    enum counter counter;
};

static void forget_sent(struct unsent *unsent, const struct link *link)
{
    const struct entry *entries = (const struct entry *)unsent->entries.data;
    size_t sent = 0;

    while (sent < unsent->entries.size / sizeof(*entries) && entries[sent].end <= link->sent)
        sent++;
    buffer_consume(&unsent->entries, sent * sizeof(*entries));
}

void unsent_note(struct unsent *unsent, const struct link *link, enum counter counter,
                 uint64_t amount)
{
    struct entry entry = {link->sent + link->out.size, amount, counter};

    forget_sent(unsent, link);
    buffer_append(&unsent->entries, &entry, sizeof(entry));
    buffer_truncate(&unsent->entries, unsent->entries.size);
}

void unsent_count(struct unsent *unsent, const struct link *link, struct queue *queue)
{
    forget_sent(unsent, link);

    const struct entry *entries = (const struct entry *)unsent->entries.data;
    for (size_t i = 0; i < unsent->entries.size / sizeof(*entries); i++)
        queue_count(queue, entries[i].counter, entries[i].amount);
    buffer_release(&unsent->entries);
}
