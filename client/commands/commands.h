/* The commands other than views. Each prints its own messages and returns the exit status. */
#ifndef PCSAMP_CLIENT_COMMANDS_COMMANDS_H
#define PCSAMP_CLIENT_COMMANDS_COMMANDS_H

#include "client/options/options.h"

int command_run(struct options *options);
int command_replay(struct options *options);
int command_start(struct options *options);
int command_stop(struct options *options);
int command_dump(struct options *options);
int command_health(struct options *options);
int command_status(struct options *options);
int command_cubin(struct options *options);
int command_env(struct options *options);
int command_doctor(struct options *options);
int command_merge(struct options *options);

#endif
