/* The life of the simulated process: injection, fork and exit. */
#ifndef SIM_PROCESS_H
#define SIM_PROCESS_H

#include <stdbool.h>

/* Call first in main(). The process counts as running from then until exit handlers are done. */
void sim_process_start(void);
bool sim_process_running(void);
/* Whether this is a child, forked after sim_process_start(). */
bool sim_process_forked(void);

#endif
