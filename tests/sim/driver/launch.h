/* Kernel and graph launches. Any thread may call. */
#ifndef SIM_LAUNCH_H
#define SIM_LAUNCH_H

#include "tests/sim/driver/call.h"

struct sim_sample {
    const char *function; /* interned */
    uint64_t offset;
    uint32_t function_index;
    uint32_t metric;
    uint32_t count;
    uint32_t not_issued;
};

enum sim_timestamps {
    TIMESTAMPS_GOOD,
    TIMESTAMPS_ZERO,
    TIMESTAMPS_REVERSED,
};

/* What a kernel's record tells of its launch. */
struct sim_shape {
    uint32_t grid[3], block[3], cluster[3];
    uint32_t max_clusters;
    uint32_t registers, static_shared, dynamic_shared, local;
    bool asks_carveout;
    uint8_t carveout;
    CUfunc_cache cache;
};

struct sim_launch {
    const struct sim_api *api;
    CUcontext context;
    uint32_t stream;
    CUresult result;
    struct sim_module *module; /* or NULL */
    const char *kernel;        /* interned */
    uint64_t executions;       /* 1, but for a graph */
    bool copies;
    uint64_t bytes; /* of each copy or memset */
    bool pinned;    /* a copy's host memory is not pageable */
    bool looped;    /* the executions are the passes of a graph's loop */
    void *handle;   /* of a graph */
    uint32_t node;  /* its number in that */

    /* Of each execution. */
    struct sim_shape shape;
    uint64_t ns;
    bool instant;
    bool unfinished;
    bool queued;    /* it ends by itself, once those before it in its stream have */
    bool dependent; /* it starts with the thread's previous kernel, and waits for that */
    CUresult fault;
    bool releases; /* the context's unfinished kernels have been waiting for this one */
    enum sim_timestamps timestamps;
    struct sim_sample *samples;
    size_t sample_count;
    uint64_t nonuser;
    size_t prologue; /* how many of the last `samples` are non-user ones under tracing */
    uint64_t dropped;
};

struct sim_execution {
    /* Its `samples` are valid only in the hook kernel_started. */
    struct sim_launch launch;
    uint64_t id;
    uint32_t correlation;
    uint64_t start;
    uint64_t pass;      /* of its launch's executions, from 0 */
    uint64_t early;     /* how long before `start` its record begins */
    int64_t clock_step; /* as it stood at the start */
    struct sim_execution *next;
};

uint64_t sim_execution_end(const struct sim_execution *execution);
/* Makes one API call. */
void sim_launch(const struct sim_launch *launch);
/* Makes that call, which waits for the context's unfinished executions. */
CUresult sim_synchronize(CUcontext context, const char *api);
void sim_finish_all(CUcontext context);

uint64_t sim_last_execution(void);
/* Whether any of the context's executions up to this id is still running. */
bool sim_runs_up_to(CUcontext context, uint64_t id);
bool sim_is_stream_busy(CUcontext context, uint32_t stream);
bool sim_has_unfinished(CUcontext context);
bool sim_any_unfinished(void);

#endif
