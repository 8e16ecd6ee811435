/*
 * A child that initializes the CUDA driver as a job would, with the library injected. It creates no
 * context, so it takes no memory and no sampler from the jobs on the GPU.
 */
#ifndef PCSAMP_CLIENT_DOCTOR_TRIAL_H
#define PCSAMP_CLIENT_DOCTOR_TRIAL_H

#include "protocol/base/error.h"

#include <limits.h>
#include <stdbool.h>

struct trial {
    bool driver_found;
    int init_result; /* cuInit's */
    int version;     /* such as 13000 */
    int devices;
    int partitioned; /* how many of them are MIG instances */
    char first_device[128];
    char cupti[PATH_MAX]; /* the path of the libcupti that got loaded, or empty */
};

/* Returns 0, or a negative errno if the child crashed or hung. `library` may be NULL. */
int trial_run(struct trial *trial, const char *library, const char *socket, const char *token,
              struct error *error);

#endif
