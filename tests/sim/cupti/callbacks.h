/* The subscriber and its callbacks. Any thread may call; no lock is held during a callback. */
#ifndef SIM_CALLBACKS_H
#define SIM_CALLBACKS_H

#include "tests/sim/driver/call.h"

/* The kind of callback that a thread is in. */
enum place {
    PLACE_NONE,
    PLACE_API_ENTER,
    PLACE_API_EXIT,
    PLACE_RESOURCE,
    PLACE_BUFFER,
};

enum place callbacks_place(void);
/* Moves this thread, and returns where it was. */
enum place callbacks_move(enum place to);

bool callbacks_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id);
void callbacks_enter(struct sim_call *call);
void callbacks_exit(struct sim_call *call);
void callbacks_resource(CUpti_CallbackIdResource event, const CUpti_ResourceData *data);
void callbacks_fatal_error(void);
void callbacks_finalize(void);

#endif
