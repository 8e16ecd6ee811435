/* Graphs of one kernel node. A function's handle is its struct, and a module's too. */
#ifndef SIM_GRAPH_H
#define SIM_GRAPH_H

#include "tests/sim/driver/module.h"

struct CUfunc_st {
    struct sim_module *module; /* or NULL */
    const char *name;          /* interned */
};

/* It stands for its node and for its executable form too. */
struct CUgraph_st {
    CUfunction function;
    uint32_t id;
    _Atomic(CUgraphExec) runnable; /* of the job's own graphs, once instantiated */
};

/* The job's graph of this kernel: the same each time, and never freed. */
CUgraph sim_graph_of(struct sim_module *module, const char *kernel);

#endif
