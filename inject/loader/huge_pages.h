/*
 * Keeps the job's forks fast after a capture. libnvperf_host fills 70 to 110 MB of its static data
 * as it loads, and stays loaded. Each fork copies the page tables of that data, and each child
 * tears them down; in huge pages it has a five-hundredth of the entries.
 *
 * Making a huge page takes up to 6 ms, in which the job cannot change its mappings. So they are
 * made one at a time.
 */
#ifndef PCSAMP_INJECT_LOADER_HUGE_PAGES_H
#define PCSAMP_INJECT_LOADER_HUGE_PAGES_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it has nothing to do. */
struct huge_pages {
    uintptr_t next, end;
};

/* For a module's zero-initialized data. `module` is a handle of dlopen's, and must stay loaded. */
struct huge_pages huge_pages_of(void *module);
/* Makes the next one. Returns false if none was left. */
bool huge_pages_advance(struct huge_pages *pages);

#endif
