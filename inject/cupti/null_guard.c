#include "inject/cupti/null_guard.h"

#include "inject/loader/imports.h"

#include <stdatomic.h>
#include <string.h>

static atomic_uint catches;

static char *guarded_strdup(const char *text)
{
    if (text)
        return strdup(text);
    catches++;
    return NULL;
}

unsigned null_guard_catches(void)
{
    return catches;
}

bool null_guard_install(void *library)
{
    return imports_redirect(library, "strdup", guarded_strdup);
}
