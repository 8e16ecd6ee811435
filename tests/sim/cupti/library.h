/* This copy of libcupti: what each of its entry points begins with. Any thread may call. */
#ifndef SIM_LIBRARY_H
#define SIM_LIBRARY_H

#include <cupti.h>
#include <cupti_pcsampling.h>

#include "tests/sim/driver/entry.h"

#define EXPORT __attribute__((visibility("default")))

/* Counts the call, and returns from the entry point if SIM_FAIL says so. */
#define ENTER(function)                                        \
    do {                                                       \
        CUptiResult planned = library_enter(ENTRY_##function); \
        if (planned)                                           \
            return planned;                                    \
    } while (0)

CUptiResult library_enter(enum sim_entry entry);
/* Starts listening to the driver. Fails if another copy does. */
CUptiResult library_attach(void);
/* Forgets everything, as cuptiFinalize and a fatal error do. */
void library_end(void);
/* Loads libnvperf_host.so as the real library does: by its bare name. */
CUptiResult library_load_nvperf(void);

#endif
