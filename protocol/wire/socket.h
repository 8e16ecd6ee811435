#ifndef PCSAMP_SOCKET_H
#define PCSAMP_SOCKET_H

#include <stdbool.h>
#include <stddef.h>

/* The longest path that a Unix socket can have. */
enum {
    SOCKET_PATH_MOST = 107
};

/* Writes the path in ENV_SOCKET and returns true, or writes the default and returns false. */
bool socket_path_from_environment(char *path, size_t capacity);
/*
 * Never waits. Returns a non-blocking descriptor that closes on exec and is none of the three
 * standard ones, or a negative errno.
 */
int socket_connect(const char *path);

#endif
