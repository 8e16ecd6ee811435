/* The bytes of a file that should be a profile. */
#ifndef PCSAMP_CLIENT_INPUT_PROFILE_FILE_H
#define PCSAMP_CLIENT_INPUT_PROFILE_FILE_H

#include "protocol/base/buffer.h"
#include "protocol/base/error.h"

/* "-" is standard input. The error's text does not name the file. */
int profile_file_read(const char *path, struct buffer *bytes, struct error *error);

#endif
