/* The answer to a client's request: any data, then MESSAGE_DONE. */
#ifndef PCSAMP_DAEMON_SERVE_REPLY_H
#define PCSAMP_DAEMON_SERVE_REPLY_H

#include "daemon/serve/connection.h"
#include "protocol/protocol.h"

#include <jansson.h>

void reply_data(struct connection *client, enum channel channel, const void *bytes, size_t size);
/* Sends the document, which it takes over, and ends the answer with STATUS_DONE. */
void reply_json(struct connection *client, json_t *document);
void reply_done(struct connection *client, enum status status, const char *message);

#endif
