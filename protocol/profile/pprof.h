/* A profile as a gzipped pprof file. */
#ifndef PCSAMP_PROTOCOL_PROFILE_PPROF_H
#define PCSAMP_PROTOCOL_PROFILE_PPROF_H

#include "protocol/base/error.h"
#include "protocol/profile/profile.h"

/* The mapping of frames that have no module. */
#define PPROF_NO_MODULE "[gpu]"

enum {
    /* What pprof_read() takes. A small file must not be able to ask for much memory or time. */
    PPROF_BYTES_MAX = 1 << 30,    /* of a file, and of what it expands to */
    PPROF_PARTS_MAX = 1 << 23,    /* samples, strings, frames: of each kind */
    PPROF_WORDS_MAX = 1 << 29,    /* in all stacks and labels */
    PPROF_COMMENTS_MAX = 1 << 25, /* bytes */
};

extern const struct pprof_type {
    const char *name, *unit;
} pprof_types[VALUE_COUNT];

/* Adds the names of the sample types to the profile's strings. */
void pprof_write(struct profile *profile, struct buffer *out);

/* The same in steps, for more samples than memory holds: the profile may be refilled in between. */
struct pprof_writer;

struct pprof_writer *pprof_begin(struct profile *profile, struct buffer *out);
void pprof_put_samples(struct pprof_writer *writer);
/* Frees the writer. False if the file is too large for pprof_read(). */
bool pprof_end(struct pprof_writer *writer);

/*
 * Reads what pprof_write() wrote, also if it was since uncompressed or rewritten by pprof. Returns
 * a profile for the caller to destroy, or NULL. Every sample has a frame, and no sum of one type's
 * values overflows. The error's text begins with "it".
 */
struct profile *pprof_read(const struct buffer *file, struct error *error);
/* False if no profile, gzipped or plain, begins with these bytes. */
bool pprof_may_begin(const uint8_t *bytes, size_t size);

#endif
