/* A private directory for a socket. */
#ifndef PCSAMP_CLIENT_SESSION_SCRATCH_H
#define PCSAMP_CLIENT_SESSION_SCRATCH_H

#define SCRATCH_SOCKET "/pcsampd.sock"

/* One in which SCRATCH_SOCKET can be bound and forwarded, or NULL. The caller frees the path. */
char *scratch_make(void);

#endif
