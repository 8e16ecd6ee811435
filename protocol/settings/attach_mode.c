#include "protocol/settings/attach_mode.h"

#include "protocol/base/text.h"
#include "protocol/protocol.h"

enum attach_mode attach_mode_parse(const char *value, struct error *error)
{
    struct span word = span_tidy(span_of(value));
    int choice = span_choice(span_of(value), "never, on-demand, on_demand, startup");
    char shown[64];

    if (choice == 0)
        return ATTACH_NEVER;
    if (choice > 0 || word.size == 0)
        return ATTACH_ON_DEMAND;
    return error_set(error, ATTACH_INVALID,
                     ENV_ATTACH " is \"%s\", where it takes on-demand or never",
                     text_escape_into(shown, sizeof(shown), word));
}
