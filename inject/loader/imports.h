/* Points one module's import of a function elsewhere, and leaves every other module's as it is. */
#ifndef PCSAMP_INJECT_LOADER_IMPORTS_H
#define PCSAMP_INJECT_LOADER_IMPORTS_H

#include <stdatomic.h>
#include <stdbool.h>

/* `module` is a handle of dlopen's. Returns false if it has no such import. */
bool imports_redirect(void *module, const char *name, void *replacement);
/* Likewise for a pointer in the module's data, even where the loader has made that read-only. */
bool imports_redirect_pointer(void *module, void **pointer, void *replacement);
/*
 * A program that is not position-independent, as Debian's Python, has a stub for each function
 * whose address it takes, and every module gets the stub as that address. This returns where the
 * stub leads, which before its first call may be inside the program; or else `function`.
 */
const void *imports_definition(const void *function);

/*
 * A replacement calls this before it reads what was stored ahead of its redirection. The module
 * gets to it by a plain load, which later loads can overtake on any processor but x86-64.
 */
static inline void imports_acquire(void)
{
#if !defined(__x86_64__) && !defined(__SANITIZE_THREAD__) /* which has no fences */
    atomic_thread_fence(memory_order_acquire);
#endif
}

#endif
