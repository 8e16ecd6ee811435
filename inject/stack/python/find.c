/* Finds the process's interpreter, and decides whether its layout is a known one. */
#include "inject/stack/python/python.h"

#include "inject/loader/loader.h"
#include "inject/stack/python/layouts.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

enum {
    RELEASE_FINAL = 0xf,
};

struct search {
    unsigned skip;
    char path[PATH_MAX];
};

static bool has(void *scope, const char *symbol)
{
    return dlsym(scope, symbol) != NULL;
}

static bool has_interpreter(void *scope)
{
    return has(scope, "Py_IsInitialized") || has(scope, "PyPy_IsInitialized");
}

static bool is_running(void *scope)
{
    int (*is_initialized)(void) = dlsym(scope, "Py_IsInitialized");

    return is_initialized && is_initialized();
}

static bool is_interpreter(const char *path)
{
    const char *name = text_basename(path);

    return text_begins(name, "libpython") || text_begins(name, "libpypy");
}

static bool match_sign(const char *path, void *unused)
{
    (void)unused;
    return is_interpreter(path) || strstr(text_basename(path), ".cpython-");
}

bool python_is_likely(void)
{
    return loader_each_path(match_sign, NULL);
}

static bool match_library(const char *path, void *argument)
{
    struct search *search = argument;

    if (!is_interpreter(path) || search->skip-- > 0)
        return false;
    span_copy(span_of(path), search->path, sizeof(search->path));
    return true;
}

/*
 * A running interpreter wins over one that is merely linked. The global scope comes first, since an
 * executable may hold the only live copy of its libpython's data. What dlsym finds there, the
 * loader keeps for as long as the caller.
 */
static bool find_scope(void **scope)
{
    bool found = has_interpreter(RTLD_DEFAULT);

    *scope = RTLD_DEFAULT;
    for (unsigned i = 0; !found || !is_running(*scope); i++) {
        struct search search = {.skip = i};
        if (!loader_each_path(match_library, &search))
            break;
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        if (library && has_interpreter(library) && (!found || is_running(library))) {
            *scope = library;
            found = true;
        }
    }
    return found;
}

/*
 * As PY_VERSION_HEX, or 0 if older than 3.8. Before 3.11 the version is told by what each release
 * added: Py_GetVersion rewrites a static buffer, which a module being imported may be reading.
 */
static unsigned long version_of(void *scope)
{
    static const struct {
        const char *symbol;
        unsigned long version;
    } additions[] = {
        {"PyType_GetName", 0x030b00a0}, {"PyObject_GetAIter", 0x030a00f0},
        {"Py_NewRef", 0x030a00a0},      {"PyCMethod_New", 0x030900f0},
        {"PyConfig_Read", 0x030800f0},
    };
    const unsigned long *stated = dlsym(scope, "Py_Version");

    if (stated)
        return *stated;
    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        if (has(scope, additions[i].symbol))
            return additions[i].version;
    }
    return 0;
}

static bool agrees_with_statement(const struct python_layout *layout,
                                  const struct python_statement *at, const char *runtime)
{
#define AGREES(field) (!at->field || word_at(runtime, at->field) == layout->field)
    return runtime && memcmp(runtime, "xdebugpy", 8) == 0 &&
           word_at(runtime, STATEMENT_FREE_THREADED) == layout->free_threaded &&
           AGREES(thread_frame) && AGREES(thread_base) && AGREES(frame_bytecode) &&
           AGREES(code_bytecodes) && AGREES(frame_previous) && AGREES(frame_code) &&
           AGREES(frame_instruction) && AGREES(frame_owner) && AGREES(code_file) &&
           AGREES(code_name) && AGREES(code_first_line) && AGREES(code_lines) &&
           AGREES(code_instructions) && AGREES(ascii_data);
#undef AGREES
}

/* Returns what is wrong with this build of a known version, or NULL. */
static const char *bind_build(struct python *python, void *scope, unsigned long version,
                              const struct python_layout *layout)
{
    if ((version >> 4 & 0xf) != RELEASE_FINAL)
        return "a pre-release";
    if (has(scope, "_Py_NegativeRefcount"))
        return "a debug build";

    python->code_type = dlsym(scope, "PyCode_Type");
    python->cell_type = dlsym(scope, "PyCell_Type");
    python->string_type = dlsym(scope, "PyUnicode_Type");
    python->bytes_type = dlsym(scope, "PyBytes_Type");
    python->this_thread = dlsym(scope, "PyGILState_GetThisThreadState");
    python->interpreter_id = dlsym(scope, "PyInterpreterState_GetID");
    int (*is_finalizing)(void) =
        dlsym(scope, layout->minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    if (!python->code_type || !python->this_thread || !python->interpreter_id || !is_finalizing)
        return "an incomplete build";

    const struct python_statement *stated = python_statement_of(layout->minor);
    const char *runtime = stated ? dlsym(scope, "_PyRuntime") : NULL;
    if (word_at(fields_of(layout, python->code_type), TYPE_BASIC_SIZE) !=
            layout->code_instructions ||
        (stated && !agrees_with_statement(layout, stated, runtime)))
        return "a modified build";
    if (stated)
        python->collecting =
            word_at(runtime, stated->interpreter_gc) + word_at(runtime, stated->gc_collecting);
    python_is_finalizing = is_finalizing;
    python->layout = layout;
    return NULL;
}

static enum python_support refuse(struct error *why, const char *what)
{
    error_format(why,
                 "the job runs %s; frames are read from release builds of CPython 3.10 to "
                 "3.15, and free-threaded ones of 3.13 and 3.14",
                 what);
    return PYTHON_UNKNOWN;
}

static enum python_support bind_version(struct python *python, void *scope, struct error *why)
{
    if (!has(scope, "Py_IsInitialized"))
        return refuse(why, "PyPy");
    python->holds_gil = dlsym(scope, "PyGILState_Check");

    unsigned long version = version_of(scope);
    if (!version)
        return refuse(why, "a Python older than 3.8");

    unsigned major = version >> 24 & 0xff;
    unsigned minor = version >> 16 & 0xff;
    bool free_threaded = has(scope, "_Py_DecRefShared");
    const struct python_layout *layout = major == 3 ? python_layout_of(minor, free_threaded) : NULL;
    const char *fault = layout          ? bind_build(python, scope, version, layout)
                        : free_threaded ? "a free-threaded build"
                                        : NULL;
    if (python->layout)
        return PYTHON_SUPPORTED;

    char what[96];
    snprintf(what, sizeof(what), "%s%sPython %u.%u", fault ? fault : "", fault ? " of " : "", major,
             minor);
    return refuse(why, what);
}

enum python_support python_find(struct python *python, struct error *why)
{
    void *scope;

    *python = (struct python){0};
    loader_enter();
    enum python_support support =
        find_scope(&scope) ? bind_version(python, scope, why) : PYTHON_ABSENT;
    loader_leave();
    return support;
}
