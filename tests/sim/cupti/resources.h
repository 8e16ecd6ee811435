/* Callbacks for contexts and modules, and modules' checksums. Any thread may call. */
#ifndef SIM_RESOURCES_H
#define SIM_RESOURCES_H

#include <cupti.h>

#include "tests/sim/driver/module.h"

void resources_context_event(CUpti_CallbackIdResource event, CUcontext context);
void resources_module_event(CUpti_CallbackIdResource event, struct sim_module *module);
void resources_finalize(void);

#endif
