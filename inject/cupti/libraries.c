#include "inject/cupti/libraries.h"

#include "inject/cupti/candidates.h"
#include "inject/cupti/driver.h"
#include "inject/loader/library_file.h"
#include "inject/loader/loader.h"
#include "inject/util/log.h"
#include "protocol/base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPEN_FLAGS = RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE,
    DRIVER_13 = 13000,
    /* What health shows of an error, less room to say that there is more. */
    REFUSALS_SIZE_MAX = 940,
};

/* All of CUDA 12's have one soname, so their functions tell the release. 12.4 added none. */
static const char SINCE_12_3[] = "cuptiGetGraphExecId";
static const char SINCE_12_8[] = "cuptiActivityEnableAllSyncRecords";

/* What a CUPTI can do, from the most to the least. */
enum ability {
    SAMPLES_AND_TRACES,
    TRACES, /* it has no libnvperf_host */
    BEFORE_12_8,
};

/* The arrays run parallel to the candidates. */
struct choice {
    const char *const *functions;
    struct candidates candidates;
    struct library_file files[CANDIDATES_MAX];
    bool refused[CANDIDATES_MAX];
    bool before_12_8[CANDIDATES_MAX];
    char refusals[REFUSALS_SIZE_MAX];
    unsigned untold; /* refusals that did not fit */
};

void library_read_ahead(void *library, const char *name)
{
    const char *own = library_path(library);
    char path[PATH_MAX];
    char chunk[16 << 10];

    snprintf(path, sizeof(path), "%.*s%s", (int)(text_basename(own) - own), own, name);

    /* readahead() would read only a few megabytes, and not wait for them. */
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && read(fd, chunk, sizeof(chunk)) > 0)
        continue;
    if (fd >= 0)
        close(fd);
}

const char *library_path(void *library)
{
    struct link_map *map;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

static bool has_stem(const char *path, void *stem)
{
    return candidates_has_stem(path, *(const char **)stem);
}

bool library_is_mapped(const char *stem)
{
    return loader_each_path(has_stem, &stem);
}

static bool is_beside(const char *file, const char *name, char path[static PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s%s", (int)(text_basename(file) - file), file, name);
    return access(path, R_OK) == 0;
}

static bool find_beside(const char *file, const char *name, char path[static PATH_MAX])
{
    char resolved[PATH_MAX];

    return (realpath(file, resolved) && is_beside(resolved, name, path)) ||
           is_beside(file, name, path);
}

/* The reason follows the candidate's path. */
__attribute__((format(printf, 3, 4))) static void refuse(struct choice *choice, size_t number,
                                                         const char *format, ...)
{
    const struct candidate *candidate = &choice->candidates.items[number];
    size_t used = strlen(choice->refusals);
    size_t room = sizeof(choice->refusals) - used;
    char reason[REFUSALS_SIZE_MAX / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    choice->refused[number] = true;
    log_line("%s %s", candidate->path, reason);

    int size = snprintf(choice->refusals + used, room, "%s%s %s", used ? "; " : "", candidate->path,
                        reason);
    if (size < 0 || ((size_t)size >= room && used > 0)) {
        choice->refusals[used] = '\0';
        choice->untold++;
    }
}

static const char *soname_of(const struct library_file *file)
{
    const char *soname = library_file_text(file, DT_SONAME, 0);

    return soname ? soname : "";
}

/* Such a library has CUPTI's functions through the one that it links. */
static bool wraps_cupti(const struct library_file *file)
{
    const char *needed;

    for (size_t i = 0; (needed = library_file_text(file, DT_NEEDED, i)); i++) {
        if (candidates_has_stem(needed, "libcupti"))
            return true;
    }
    return false;
}

static void judge_release(struct choice *choice, size_t number)
{
    const struct library_file *file = &choice->files[number];
    const char *soname = soname_of(file);
    const char *major = candidates_has_stem(soname, "libcupti") ? strstr(soname, ".so.") : NULL;
    enum candidate_origin origin = choice->candidates.items[number].origin;
    int driver = driver_version();

    if (!major) {
        refuse(choice, number, "is no CUPTI");
    } else if (!strcmp(major, ".so.12")) {
        choice->before_12_8[number] = !library_file_exports(file, SINCE_12_8);
        if (!library_file_exports(file, SINCE_12_3))
            refuse(choice, number, "is older than CUDA 12.4");
        else if (choice->before_12_8[number] && origin == CANDIDATE_INSTALLED)
            refuse(choice, number,
                   "is older than CUDA 12.8 and not the job's own, so it could displace one that "
                   "the job loads later");
    } else if (strcmp(major, ".so.13") != 0) {
        refuse(choice, number, "is a %s, outside CUDA 12.4 to 13.x", soname);
    } else if (origin != CANDIDATE_NAMED && driver > 0 && driver < DRIVER_13) {
        refuse(choice, number, "needs a driver for CUDA 13");
    }
}

/* The job would get this one in place of its own, and could fail to link. */
static void judge_as_substitute(struct choice *choice, size_t number)
{
    const struct library_file *file = &choice->files[number];

    for (size_t i = 0; i < number && choice->candidates.items[i].origin == CANDIDATE_BUNDLED; i++) {
        if (strcmp(soname_of(file), soname_of(&choice->files[i])) != 0)
            continue;

        const char *lacked = library_file_lacks(file, &choice->files[i]);
        if (lacked)
            refuse(choice, number, "would displace the job's own %s, and lacks its %s",
                   choice->candidates.items[i].path, lacked);
        return;
    }
}

static void judge(struct choice *choice, size_t number)
{
    const struct candidate *candidate = &choice->candidates.items[number];
    struct library_file *file = &choice->files[number];
    const char *fault = library_file_read(file, candidate->path);

    if (fault) {
        refuse(choice, number, "%s", fault);
        return;
    }
    if (candidate->origin == CANDIDATE_NAMED && wraps_cupti(file))
        return;
    judge_release(choice, number);
    for (const char *const *name = choice->functions; *name && !choice->refused[number]; name++) {
        if (!library_file_exports(file, *name))
            refuse(choice, number, "lacks %s", *name);
    }
    if (!choice->refused[number])
        judge_as_substitute(choice, number);
}

static enum ability ability_of(const struct choice *choice, size_t number)
{
    char nvperf[PATH_MAX];

    if (choice->before_12_8[number])
        return BEFORE_12_8;
    return find_beside(choice->candidates.items[number].path, LIBRARY_NVPERF, nvperf)
               ? SAMPLES_AND_TRACES
               : TRACES;
}

/* A dlopen that fails leaves nothing behind. */
static void *open_first(struct choice *choice, enum ability ability)
{
    struct error why;

    for (size_t i = 0; i < choice->candidates.count; i++) {
        const struct candidate *candidate = &choice->candidates.items[i];
        int flags = OPEN_FLAGS | (candidate->origin == CANDIDATE_LOADED ? RTLD_NOLOAD : 0);

        if (choice->refused[i] || ability_of(choice, i) != ability)
            continue;

        void *library = loader_open(candidate->path, flags, &why);
        if (library)
            return library;
        refuse(choice, i, "does not load (%s)", why.text);
    }
    return NULL;
}

static void explain(const struct choice *choice, struct error *error)
{
    if (choice->untold > 0)
        error_format(error, "%s; and %u more, which PCSAMP_LOG names", choice->refusals,
                     choice->untold);
    else if (choice->refusals[0])
        error_format(error, "%s", choice->refusals);
    else if (choice->candidates.incomplete)
        error_format(error, "the job has no memory to spare");
    else
        error_format(error, "no libcupti.so.13 or .12 is loaded, among the job's packages, on the "
                            "loader's path or in a toolkit");
}

void *library_open_cupti(const struct environment *environment, const char *const *functions,
                         struct error *error)
{
    struct choice choice = {.functions = functions};

    candidates_find(&choice.candidates, environment);
    for (size_t i = 0; i < choice.candidates.count; i++) {
        /* What is loaded can do no more harm, and cupti_load() asks it for its version. */
        if (choice.candidates.items[i].origin != CANDIDATE_LOADED)
            judge(&choice, i);
    }

    void *library = NULL;
    for (enum ability ability = 0; !library && ability <= BEFORE_12_8; ability++)
        library = open_first(&choice, ability);
    if (!library)
        explain(&choice, error);
    for (size_t i = 0; i < choice.candidates.count; i++)
        library_file_release(&choice.files[i]);
    candidates_release(&choice.candidates);
    return library;
}

void *library_pin_nvperf(void *library, struct error *error)
{
    const char *name = LIBRARY_NVPERF;
    const char *file = library_path(library);
    struct library_file content;
    char path[PATH_MAX];

    if (!find_beside(file, name, path)) {
        error_format(error, "there is no %s beside %s; conda has it in cuda-cupti-dev", name, file);
        return NULL;
    }

    void *mapped = loader_open(name, OPEN_FLAGS | RTLD_NOLOAD, error);
    if (mapped && mapped != loader_open(path, OPEN_FLAGS | RTLD_NOLOAD, error)) {
        error_format(error, "the job has mapped %s, which does not belong to %s",
                     library_path(mapped), file);
        return NULL;
    }
    if (mapped)
        return mapped;

    const char *fault = library_file_read(&content, path);
    if (fault) {
        error_format(error, "%s %s", path, fault);
        return NULL;
    }
    library_file_release(&content);
    return loader_open(path, OPEN_FLAGS, error);
}
