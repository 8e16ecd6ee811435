/* Preloaded, this hides _dl_find_object from the library, like a glibc older than 2.35. */
#include <dlfcn.h>
#include <string.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
void *dlvsym(void *restrict scope, const char *restrict name, const char *restrict version)
{
    if (!strcmp(name, "_dl_find_object"))
        return NULL;

    __typeof__(dlvsym) *next = dlsym(RTLD_NEXT, "dlvsym");
    return next(scope, name, version);
}
