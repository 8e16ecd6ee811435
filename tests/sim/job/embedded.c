/* libsim-script.so: sim-job's commands for another host program, such as Python. */
#include "tests/sim/driver/process.h"
#include "tests/sim/driver/util.h"
#include "tests/sim/job/script.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

void sim_command(const char *command);

/* All threads share one current context, which the first must set up. */
void sim_command(const char *command)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static CUcontext context;
    struct script script = {.context = context};
    char *copy = sim_copy(command, strlen(command));

    pthread_once(&once, sim_process_start);
    script_run(&script, copy);
    if (script.context != context)
        context = script.context;
    free(copy);
}
