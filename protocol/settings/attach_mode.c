#include "protocol/settings/attach_mode.h"

#include "protocol/base/text.h"
#include "protocol/protocol.h"

enum attach_mode attach_mode_parse(const char *value, struct error *error)
{
    static const struct {
        const char *word;
        enum attach_mode mode;
    } spellings[] = {
        {"", ATTACH_ON_DEMAND},          {"on-demand", ATTACH_ON_DEMAND},
        {"on_demand", ATTACH_ON_DEMAND}, {"startup", ATTACH_ON_DEMAND},
        {"never", ATTACH_NEVER},
    };
    struct span word = span_tidy(span_of(value));
    char shown[64];

    for (size_t i = 0; i < sizeof(spellings) / sizeof(spellings[0]); i++) {
        if (span_equals_nocase(word, spellings[i].word))
            return spellings[i].mode;
    }
    return error_set(error, ATTACH_INVALID,
                     ENV_ATTACH " is \"%s\", where it takes on-demand or never",
                     text_escape_into(shown, sizeof(shown), word));
}
