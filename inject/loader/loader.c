/*
 * glibc's dl_iterate_phdr looks up the calling thread's TLS block of each module that it passes. A
 * module that another thread is loading is listed before the loader's table of TLS has grown to
 * hold it, so the call can crash: first when the process passes 64 modules with TLS.
 *
 * So we never let it get past its first entry, the program. While that callback runs, glibc holds
 * the lock under which modules join the list, and are unmapped and leave it. There we follow the
 * list that the loader keeps for debuggers, which touches no TLS.
 */
#include "inject/loader/loader.h"

#include "protocol/base/clock.h"

#include <dlfcn.h>
#include <limits.h>
#include <locale.h>
#include <stdatomic.h>

/* ThreadSanitizer cannot see the loader's lock, and would report what the loader allocated. */
#define UNDER_LOADERS_LOCK __attribute__((no_sanitize("thread")))

enum {
    /* Every glibc's link map is longer, and has its `struct map_headers` before this. */
    MAP_WORDS_MAX = 120,
};

/* Long enough to load a large library, and finite: we may be waiting for the thread that forks. */
static const int64_t FORK_WAIT_MAX = 2 * SECOND;

/* Private members of glibc's link map. Their place varies with its version, but not their order. */
struct map_headers {
    const ElfW(Phdr) * segments;
    ElfW(Addr) entry;
    ElfW(Half) segment_count;
};

struct question {
    bool (*answer)(const struct dl_phdr_info *program, void *argument);
    void *argument;
};

struct path_visitor {
    bool (*visit)(const char *path, void *argument);
    void *argument;
};

struct module_search {
    uintptr_t address;
    struct loader_module *found;
};

struct past_module {
    struct loader_counts since;
    uintptr_t address;
    uintptr_t bias;
};

/* Each side raises its own count before it reads the other's. */
static atomic_int threads_inside;
static atomic_int threads_forking;
static atomic_bool fork_has_waited;
static _Thread_local unsigned depth;

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
}

bool loader_try_enter(void)
{
    if (depth == 0) {
        threads_inside++;
        if (threads_forking > 0) {
            threads_inside--;
            return false;
        }
    }
    depth++;
    return true;
}

static void enter_between_forks(void)
{
    while (!loader_try_enter())
        nap();
}

void loader_enter(void)
{
    Dl_info ignored;

    /*
     * A constructor of the job's may hold the loader's lock for long, and fork. So wait for that
     * lock outside the guard, in a call that changes nothing. A child gets it unlocked.
     */
    if (depth == 0)
        dladdr(&threads_inside, &ignored);
    enter_between_forks();
}

void loader_leave(void)
{
    if (--depth == 0)
        threads_inside--;
}

bool loader_before_fork(void)
{
    int64_t deadline = clock_monotonic() + FORK_WAIT_MAX;

    threads_forking++;

    bool waits = threads_inside > 0;
    if (waits)
        fork_has_waited = true;
    while (threads_inside > 0 && clock_monotonic() < deadline)
        nap();
    return waits;
}

bool loader_has_held_a_fork(void)
{
    return atomic_exchange(&fork_has_waited, false);
}

void loader_after_fork(bool in_child)
{
    if (in_child)
        threads_inside = threads_forking = 0;
    else
        threads_forking--;
}

/* In the job's locale, dlerror would read the environment, which the job may be changing. */
static void explain_failure(const char *path, struct error *error)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    const char *text = dlerror();

    if (text)
        error_format(error, "%s", text);
    else
        error_format(error, "%s is not loaded", path);
    uselocale(before);
    if (plain)
        freelocale(plain);
}

void *loader_open(const char *path, int flags, struct error *error)
{
    loader_enter();
    void *library = dlopen(path, flags);
    if (!library)
        explain_failure(path, error);
    loader_leave();
    return library;
}

static int answer_at_first_entry(struct dl_phdr_info *program, size_t size, void *argument)
{
    const struct question *question = argument;

    (void)size;
    /* Either value ends the iteration. */
    return question->answer(program, question->argument) ? 1 : -1;
}

static bool ask(bool (*answer)(const struct dl_phdr_info *, void *), void *argument)
{
    enter_between_forks();
    int result = dl_iterate_phdr(answer_at_first_entry, &(struct question){answer, argument});
    loader_leave();
    return result > 0;
}

static bool read_counts(const struct dl_phdr_info *program, void *counts)
{
    *(struct loader_counts *)counts =
        (struct loader_counts){program->dlpi_adds, program->dlpi_subs};
    return true;
}

struct loader_counts loader_count(void)
{
    struct loader_counts counts = {0};

    ask(read_counts, &counts);
    return counts;
}

uint64_t loader_unloads(void)
{
    return loader_count().unloads;
}

UNDER_LOADERS_LOCK static bool visit_paths(const struct dl_phdr_info *program, void *argument)
{
    const struct path_visitor *visitor = argument;
    char path[PATH_MAX];

    (void)program;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        size_t size = 0;

        for (; size < sizeof(path) - 1 && map->l_name[size]; size++)
            path[size] = map->l_name[size];
        path[size] = '\0';
        if (visitor->visit(path, visitor->argument))
            return true;
    }
    return false;
}

bool loader_each_path(bool (*visit)(const char *path, void *argument), void *argument)
{
    return ask(visit_paths, &(struct path_visitor){visit, argument});
}

UNDER_LOADERS_LOCK static bool is_kept(const struct dl_phdr_info *program, void *argument)
{
    const struct past_module *past = argument;
    uintptr_t nearest_bias = 0;
    size_t rank = 0;
    size_t count = 0;

    if (program->dlpi_subs == past->since.unloads)
        return true;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next, count++) {
        if (map->l_addr <= past->address && map->l_addr > nearest_bias) {
            nearest_bias = map->l_addr;
            rank = count;
        }
    }
    /*
     * Whatever was loaded since stands at the end of the list, and the program at its start. A
     * module that is being loaded is mapped before it is listed, and then the nearest is another.
     */
    return nearest_bias == past->bias &&
           (rank == 0 || rank + (program->dlpi_adds - past->since.loads) < count);
}

bool loader_has_kept(struct loader_counts since, uintptr_t address, uintptr_t bias)
{
    return ask(is_kept, &(struct past_module){since, address, bias});
}

/*
 * Before glibc 2.36, only dl_iterate_phdr tells a module's program headers. What it says of the
 * program shows where link maps keep them. Returns NULL if that is nowhere.
 */
UNDER_LOADERS_LOCK static const struct map_headers *headers_of(const struct link_map *map,
                                                               const struct dl_phdr_info *program)
{
    for (size_t word = 0; word < MAP_WORDS_MAX; word++) {
        const struct map_headers *known = (const void *)((const uintptr_t *)_r_debug.r_map + word);

        if (known->segments == program->dlpi_phdr && known->segment_count == program->dlpi_phnum)
            return (const void *)((const uintptr_t *)map + word);
    }
    return NULL;
}

UNDER_LOADERS_LOCK static bool holds_address(const struct link_map *map,
                                             const struct dl_phdr_info *program,
                                             const struct module_search *search)
{
    const struct map_headers *headers = map ? headers_of(map, program) : NULL;

    if (!headers || (intptr_t)map->l_addr > (intptr_t)search->address)
        return false;

    struct loader_module module = {
        .bias = map->l_addr,
        .start = UINTPTR_MAX,
        .segments = headers->segments,
        .segment_count = headers->segment_count,
    };
    for (size_t i = 0; i < module.segment_count; i++) {
        const ElfW(Phdr) *segment = &module.segments[i];
        uintptr_t start = module.bias + segment->p_vaddr;

        if (segment->p_type != PT_LOAD)
            continue;
        if (start < module.start)
            module.start = start;
        if (start + segment->p_memsz > module.end)
            module.end = start + segment->p_memsz;
    }
    *search->found = module;
    return module.start <= search->address && search->address < module.end;
}

/*
 * A module holds its own dynamic section, so only the two whose sections are nearest can hold the
 * address. The others' headers are left alone: touching those of a truncated file raises SIGBUS.
 */
UNDER_LOADERS_LOCK static bool find_module(const struct dl_phdr_info *program, void *argument)
{
    const struct module_search *search = argument;
    const struct link_map *above = NULL;
    const struct link_map *below = NULL;

    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        uintptr_t dynamic = (uintptr_t)map->l_ld;

        if (dynamic >= search->address && (!above || dynamic < (uintptr_t)above->l_ld))
            above = map;
        if (dynamic < search->address && (!below || dynamic > (uintptr_t)below->l_ld))
            below = map;
    }
    return holds_address(above, program, search) || holds_address(below, program, search);
}

bool loader_find(uintptr_t address, struct loader_module *module)
{
    return ask(find_module, &(struct module_search){address, module});
}

bool loader_find_opened(void *handle, struct loader_module *module)
{
    struct link_map *map;

    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && loader_find((uintptr_t)map->l_ld, module);
}

bool loader_module_range(const void *address_inside, uintptr_t *start, uintptr_t *end)
{
    struct loader_module module;

    if (!loader_find((uintptr_t)address_inside, &module))
        return false;
    *start = module.start;
    *end = module.end;
    return true;
}
