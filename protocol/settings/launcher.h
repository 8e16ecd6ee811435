/* What torchrun, MPI and Slurm tell a process in its environment. Safe for the injected library. */
#ifndef PCSAMP_PROTOCOL_SETTINGS_LAUNCHER_H
#define PCSAMP_PROTOCOL_SETTINGS_LAUNCHER_H

#include "protocol/base/text.h"

/* Both are empty if no launcher tells. They point into the environment. */
struct span launcher_rank(void);
struct span launcher_job(void);
/* Whether the launcher has started this command more than once. */
bool launcher_has_other_ranks(void);

#endif
