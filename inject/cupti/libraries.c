#include "inject/cupti/libraries.h"

#include "inject/cupti/driver.h"
#include "protocol/base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPEN_FLAGS = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE
};

struct search {
    const char *stem;
    char path[PATH_MAX];
};

const char *library_path(void *library)
{
    struct link_map *map;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

static int directory_length(const char *path)
{
    return (int)(text_basename(path) - path);
}

static int match_mapped(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct search *search = argument;
    struct span name = span_of(text_basename(info->dlpi_name));

    (void)size;
    /* Wheels rename their copies, as in libcupti-1a2b3c4d.so.12. */
    if (!span_equals(span_split(&name, ".-"), search->stem))
        return 0;
    span_copy(span_of(info->dlpi_name), search->path, sizeof(search->path));
    return 1;
}

static bool find_mapped(struct search *search, const char *stem)
{
    search->stem = stem;
    return dl_iterate_phdr(match_mapped, search) != 0;
}

bool library_is_mapped(const char *stem)
{
    struct search search;

    return find_mapped(&search, stem);
}

/* An empty `root` and `below` leave the search to the loader. */
static void *open_in(struct span root, const char *below)
{
    int driver = driver_version();
    char path[PATH_MAX];

    /* A driver runs the CUPTI of its own major release and of older ones. */
    for (int major = driver > 0 && driver < 13000 ? 12 : 13; major >= 12; major--) {
        snprintf(path, sizeof(path), "%.*s%slibcupti.so.%d", (int)root.size, root.data, below,
                 major);
        void *library = dlopen(path, OPEN_FLAGS);
        if (library)
            return library;
    }
    return NULL;
}

static void *open_beside_runtime(void)
{
    struct search runtime;

    if (!find_mapped(&runtime, "libcudart"))
        return NULL;
    struct span directory = {runtime.path, (size_t)directory_length(runtime.path)};
    void *library = open_in(directory, "");
    return library ? library : open_in(directory, "../../cuda_cupti/lib/");
}

static void *open_in_toolkit(const struct environment *environment)
{
    static const char *const below[] = {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"};
    const char *roots[] = {environment->toolkits[0], environment->toolkits[1],
                           environment->toolkits[2], "/usr/local/cuda", "/opt/cuda"};
    void *library = NULL;

    for (size_t i = 0; !library && i < sizeof(roots) / sizeof(roots[0]); i++) {
        for (size_t j = 0; !library && j < sizeof(below) / sizeof(below[0]); j++)
            library = roots[i] && roots[i][0] ? open_in(span_of(roots[i]), below[j]) : NULL;
    }
    return library;
}

void *library_open_cupti(const struct environment *environment, struct error *error)
{
    struct search chosen;
    void *library;

    span_copy(span_tidy(span_of(environment->cupti)), chosen.path, sizeof(chosen.path));
    if (chosen.path[0] || find_mapped(&chosen, "libcupti")) {
        library = dlopen(chosen.path, OPEN_FLAGS);
        if (!library)
            error_format(error, "%s", dlerror());
        return library;
    }
    library = open_beside_runtime();
    if (!library)
        library = open_in(span_of(""), "");
    if (!library)
        library = open_in_toolkit(environment);
    if (!library)
        error_format(error, "no libcupti.so.13 or .12 is mapped, on the loader's path or in a "
                            "toolkit");
    return library;
}

static bool find_beside(const char *file, const char *name, char path[static PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s%s", directory_length(file), file, name);
    return access(path, R_OK) == 0;
}

int library_pin_beside(void *library, const char *name, struct error *error)
{
    const char *file = library_path(library);
    char resolved[PATH_MAX];
    char path[PATH_MAX];

    if (!(realpath(file, resolved) && find_beside(resolved, name, path)) &&
        !find_beside(file, name, path))
        return error_set(error, -ENOENT, "there is no %s beside %s", name, file);

    void *mapped = dlopen(name, OPEN_FLAGS | RTLD_NOLOAD);
    void *own = dlopen(path, mapped ? OPEN_FLAGS | RTLD_NOLOAD : OPEN_FLAGS);
    if (mapped && mapped != own)
        return error_set(error, -EEXIST, "the job has mapped %s, which does not belong to %s",
                         library_path(mapped), file);
    return own ? 0 : error_set(error, -ENOENT, "%s", dlerror());
}
