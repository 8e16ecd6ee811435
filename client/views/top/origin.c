#include "client/views/top/origin.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <fnmatch.h>
#include <string.h>

static const char *const package_folders[] = {"/site-packages/", "/dist-packages/"};

static const char *const library_files[] = {
    "*/site-packages/*", "*/dist-packages/*", "*/lib/python3*/*",    "*/lib64/python3*/*",
    "<frozen *",         "<eval_with_key>*",  "*/torchinductor_*/*",
};

static const char *const library_modules[] = {
    "*/site-packages/*", "*/dist-packages/*", "*/lib/python3*/*", "/lib/*",      "/lib64/*",
    "/usr/lib/*",        "/usr/lib64/*",      "*/libcublas*",     "*/libcudnn*", "*/libcufft*",
    "*/libcurand*",      "*/libcusolver*",    "*/libcusparse*",   "*/libnccl*",  "*/libtorch*.so",
    "*/libc10*.so",      "*/.triton/*",
};

/* By basename. */
static const char *const runtime_modules[] = {
    "libcuda.so*", "libcudart*", "libc.so*", "libc-*.so",   "libpthread*", "libstdc++*",
    "libgomp*",    "ld-linux*",  "libffi*",  "libpython3*", "python",      "python3*",
};

/* nvcc links the runtime into the program itself. */
static const char *const runtime_functions[] = {
    "cuda[A-Z]*", "cu[A-Z]*", "__cuda*", "libcudart_static_*", "*__device_stub_*", "_start",
};

static bool fits_any(const char *text, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(globs[i], text, 0) == 0)
            return true;
    }
    return false;
}

#define FITS_ANY(text, globs) fits_any((text), (globs), COUNT_OF(globs))

enum origin origin_of(const struct profile *profile, const struct profile_frame *frame)
{
    const char *name = profile->strings[frame->name];
    const char *module = profile->strings[frame->module];

    if (frame->file)
        return FITS_ANY(profile->strings[frame->file], library_files) ? ORIGIN_LIBRARY_PYTHON
                                                                      : ORIGIN_OWN_PYTHON;
    if (text_begins(name, FRAME_NVTX_PREFIX))
        return ORIGIN_RANGE;
    if (!strcmp(name, FRAME_TRUNCATED))
        return ORIGIN_TRUNCATION;
    if (fnmatch("torch::autograd::generated::*Backward*::apply(*", name, 0) == 0)
        return ORIGIN_AUTOGRAD_NODE;
    if (!module[0] || FITS_ANY(text_basename(module), runtime_modules) ||
        FITS_ANY(name, runtime_functions))
        return ORIGIN_RUNTIME;
    return FITS_ANY(module, library_modules) ? ORIGIN_LIBRARY_NATIVE : ORIGIN_OWN_NATIVE;
}

const char *origin_short_path(const char *path)
{
    const char *start = text_basename(path);

    for (size_t i = 0; i < COUNT_OF(package_folders); i++) {
        const char *folder = strstr(path, package_folders[i]);

        if (folder)
            return folder + strlen(package_folders[i]);
    }
    start -= start > path;
    while (start > path && start[-1] != '/')
        start--;
    return start == path + 1 ? path : start;
}
