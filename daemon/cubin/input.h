/* Reads what should be a cubin, and says what it is instead when it is none. */
#ifndef PCSAMP_DAEMON_CUBIN_INPUT_H
#define PCSAMP_DAEMON_CUBIN_INPUT_H

#include "protocol/base/buffer.h"
#include "protocol/base/error.h"

enum {
    INPUT_MAX_SIZE = 256 << 20
};

/*
 * Reads `fd` to its end into the empty buffer `image`, which the caller releases whatever the
 * outcome. On success it starts with a cubin's ELF header and holds the tables that this names.
 */
int input_read(int fd, struct buffer *image, struct error *error);

#endif
