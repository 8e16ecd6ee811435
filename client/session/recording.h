/* Recordings: what a capture's producers sent, as docs/protocol.md lays it out. */
#ifndef PCSAMP_CLIENT_SESSION_RECORDING_H
#define PCSAMP_CLIENT_SESSION_RECORDING_H

#include "client/session/output.h"
#include "protocol/base/gzip.h"
#include "protocol/settings/request.h"

#include <zlib.h>

struct recording {
    struct output output;
    struct gzip_writer *gzip;
    struct buffer compressed;
    bool abandoned; /* by the daemon, because we fell too far behind */
    bool has_data;  /* executions, copies or samples */
};

/* After a success, the struct must not move, and either end or abandon it. */
int recording_begin(struct recording *recording, const char *path, const struct request *request,
                    struct error *error);
/* Takes a MESSAGE_RECORDED. */
void recording_add(struct recording *recording, struct frame *frame);
/* After a success, commit or abandon its output. */
int recording_end(struct recording *recording, int64_t wall_start, int64_t duration,
                  struct error *error);
void recording_abandon(struct recording *recording);
bool recording_holds_data(const char *path);

struct playback {
    const char *path;
    gzFile file;
    struct buffer frame;
    struct buffer start;    /* holds the request's text */
    struct request request; /* as recorded, with its start and duration */
};

/* Reads the whole file once, so that a damaged one is refused before any of it is played. */
int playback_open(struct playback *playback, const char *path, struct error *error);
/* The next piece of a stream, empty at its end. Returns 1, 0 at the file's end, or -errno. */
int playback_next(struct playback *playback, uint64_t *stream, struct span *bytes,
                  struct error *error);
/* Call it whatever playback_open() returned. */
void playback_close(struct playback *playback);

#endif
