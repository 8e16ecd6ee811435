#include "inject/stack/stack_parts.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/protocol.h"

#include <errno.h>

enum {
    ALL = (1 << STACK_PARTS) - 1
};

static int parts_named(struct span word)
{
    static const struct {
        const char *word;
        int parts;
    } spellings[] = {
        {"nvtx", 1 << STACK_RANGES},
        {"python", 1 << STACK_PYTHON},
        {"native", 1 << STACK_NATIVE},
        {"all", ALL},
        {"none", 0},
        {"", 0},
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (span_equals_nocase(word, spellings[i].word))
            return spellings[i].parts;
    }
    return -EINVAL;
}

int stack_parts_parse(const char *value, struct error *error)
{
    struct span rest = span_tidy(span_of(value));
    int parts = rest.size ? 0 : ALL;
    char shown[64];

    while (rest.size > 0) {
        struct span word = span_tidy(span_split(&rest, ",+; \t"));

        if (parts_named(word) < 0)
            return error_set(
                error, -EINVAL,
                ENV_STACKS
                " has \"%s\", where it takes all, none, or a list of nvtx, python and native",
                text_escape_into(shown, sizeof(shown), word));
        parts |= parts_named(word);
    }
    return parts;
}
