/*
 * How the driver tells libcupti what happens. The driver holds no lock while it calls a hook,
 * except the loader's lock around a lazy load. Any thread may call anything here.
 */
#ifndef SIM_HOOKS_H
#define SIM_HOOKS_H

#include <cupti.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct sim_call;
struct sim_execution;
struct sim_module;

struct sim_hooks {
    void (*call_enter)(struct sim_call *call);
    void (*call_exit)(struct sim_call *call);
    void (*context_event)(CUpti_CallbackIdResource event, CUcontext context);
    void (*module_event)(CUpti_CallbackIdResource event, struct sim_module *module);
    void (*graph_launched)(const struct CUgraph_st *graph);
    void (*graph_uploaded)(CUfunction function);
    void (*device_fault)(void);
    void (*copies)(const struct sim_call *call);
    void (*kernel_started)(const struct sim_execution *execution);
    void (*kernel_ended)(const struct sim_execution *execution);
    void (*overflow)(CUcontext context);
    void (*drop_records)(uint64_t count);
    void (*fatal_error)(void);
};

/* NULL while no libcupti is attached. Hooks stay callable after they are detached. */
const struct sim_hooks *sim_hooks(void);
/* Counts the times that one has been attached. */
uint32_t sim_hooks_attaches(void);
/* False if another copy of libcupti is attached. */
bool sim_hooks_attach(const struct sim_hooks *hooks);
void sim_hooks_detach(const struct sim_hooks *hooks);

/* Takes the one subscription and returns NULL, or returns its holder. `name` must stay valid. */
const char *sim_subscription_take(const char *name);
/* Does nothing unless `name` is the very pointer that took it. */
void sim_subscription_release(const char *name);

/* Held while a module loads lazily. A flush needs it too. */
pthread_mutex_t *sim_loader_lock(void);

#endif
