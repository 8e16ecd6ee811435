/* Each command prints its own messages and returns the exit status. */
#ifndef PCSAMP_COMMANDS_H
#define PCSAMP_COMMANDS_H

#include "client/options.h"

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
int command_top(struct options *options);
int command_diff(struct options *options);
int command_merge(struct options *options);
int command_folded(struct options *options);
int command_annotate(struct options *options);
int command_html(struct options *options);

#endif
