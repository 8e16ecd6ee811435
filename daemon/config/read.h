/* Fills the settings in, from the defaults and from a configuration file. */
#ifndef PCSAMP_DAEMON_CONFIG_READ_H
#define PCSAMP_DAEMON_CONFIG_READ_H

#include "daemon/config/config.h"

#include <stdio.h>

void config_init(struct config *config);
/* An error names `name`, the line and the key. Release the settings whatever the result. */
int config_read(struct config *config, FILE *file, const char *name, struct error *error);
int config_read_file(struct config *config, const char *path, struct error *error);

#endif
