#include "client/run/injection.h"

#include "protocol/base/locate.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <stdlib.h>
#include <string.h>

/* The separators of LD_PRELOAD, which has no quoting. */
static const char SEPARATORS[] = " :";

char *injection_find_gate(struct error *error)
{
    char *gate = locate_part(PART_GATE, error);

    if (!gate || !strpbrk(gate, SEPARATORS))
        return gate;
    error_format(error,
                 ENV_PRELOAD " cannot name %s, which has a blank or a colon; move pcsampd to "
                             "another folder",
                 gate);
    free(gate);
    return NULL;
}

/* The gate goes first, so that it also precedes other libraries that wrap the driver. */
char *injection_preload(const char *gate)
{
    struct buffer value = {0};
    char *copy = must_strdup(getenv(ENV_PRELOAD) ? getenv(ENV_PRELOAD) : "");

    buffer_printf(&value, "%s", gate);
    for (char *rest = copy, *library; (library = strsep(&rest, SEPARATORS));) {
        if (library[0] && strcmp(text_basename(library), text_basename(gate)) != 0)
            buffer_printf(&value, ":%s", library);
    }
    free(copy);
    return must_buffer_string(&value);
}

/*
 * AddressSanitizer ends a program if any library is loaded before it. The gate gives it this option
 * as a default, but a program's own defaults replace those.
 */
char *injection_asan_options(void)
{
    static const char option[] = "verify_asan_link_order=0";
    const char *given = getenv(ENV_ASAN);

    if (!given || !given[0])
        return must_strdup(option);
    return strstr(given, option) ? must_strdup(given) : must_asprintf("%s:%s", option, given);
}
