/*
 * Where the loader would look for a library's bare name. The loader itself tells only by loading
 * it, or through dlinfo, which omits the cache and reads lists that a dlopen may be freeing.
 */
#ifndef PCSAMP_INJECT_LOADER_SEARCH_PATH_H
#define PCSAMP_INJECT_LOADER_SEARCH_PATH_H

/* Takes a path at which there may be a file. */
typedef void search_path_visit(const char *path, void *argument);

/*
 * In the loader's order: the program's RPATH, `library_path` (the value of LD_LIBRARY_PATH, or
 * NULL), the program's RUNPATH, the loader's cache and the system's directories.
 */
void search_path_each(const char *name, const char *library_path, search_path_visit *visit,
                      void *argument);
/* Only the paths that a cache file, as ldconfig writes it, has for the name. */
void search_path_each_cached(const char *cache, const char *name, search_path_visit *visit,
                             void *argument);

#endif
