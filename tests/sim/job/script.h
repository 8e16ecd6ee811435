/* Runs sim-job's commands. README.md lists them. A mistake in one ends the process. */
#ifndef SIM_SCRIPT_H
#define SIM_SCRIPT_H

#include <cuda.h>

/* One thread's place in the script. */
struct script {
    CUcontext context;
    char *rest; /* of the command that is running */
};

/* Cuts the command up as it goes. */
void script_run(struct script *script, char *command);

/* For commands: the next word, or NULL; the next word, which must be there; the current context. */
char *script_next(struct script *script);
char *script_need(struct script *script, const char *what);
/* All that is left of the command. */
const char *script_rest(struct script *script);
CUcontext script_context(const struct script *script);

#endif
