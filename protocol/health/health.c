#include "protocol/health/health.h"

#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>

static void remember(char *list[static HEALTH_NAMED_MOST], const char *text)
{
    char shown[1024];

    if (!text)
        return;
    text_escape_into(shown, sizeof(shown), span_of(text));
    for (size_t i = 0; i < HEALTH_NAMED_MOST; i++) {
        if (!list[i])
            list[i] = must_strdup(shown);
        if (!strcmp(list[i], shown))
            return;
    }
}

void health_add(struct health *health, enum counter counter, uint64_t value, const char *process,
                const char *detail)
{
    struct health_entry *entry = &health->entries[counter];

    entry->value = counter_combine(counter, entry->value, value);
    if (value == 0 ||
        (!counter_info[counter].cure && counter_info[counter].source != SOURCE_TROUBLE))
        return;
    entry->processes += process != NULL;
    remember(entry->names, process);
    remember(entry->details, detail);
}

uint64_t health_value(const struct health *health, enum counter counter)
{
    return health->entries[counter].value;
}

void health_release(struct health *health)
{
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
        for (size_t i = 0; i < HEALTH_NAMED_MOST; i++) {
            free(health->entries[counter].names[i]);
            free(health->entries[counter].details[i]);
        }
    }
}
