/* Commands that run in threads of their own. Only the main thread starts and joins them. */
#ifndef SIM_BACKGROUND_H
#define SIM_BACKGROUND_H

#include <cuda.h>
#include <stdbool.h>

void background_start(CUcontext context, const char *command);
void background_join(void);
/* For a command that repeats forever: whether it is time to end. */
bool background_joining(void);

#endif
