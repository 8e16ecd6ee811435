/*
 * The bodies of the job's conditional graph nodes. The driver tells them only as it creates the
 * node, so the latest are kept. Any thread may call.
 */
#ifndef PCSAMP_INJECT_CUPTI_CONDITIONALS_H
#define PCSAMP_INJECT_CUPTI_CONDITIONALS_H

#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>

enum {
    CONDITIONALS_MAX = 1024
};

struct conditional {
    CUgraphNode node;
    const CUgraph *bodies; /* the driver's, for as long as the node lives */
    unsigned count;
    bool loops;
};

struct conditionals {
    pthread_mutex_t lock; /* guards the rest; nothing nests in it */
    size_t added;
    bool looped;
    struct conditional ring[CONDITIONALS_MAX];
};

void conditionals_init(struct conditionals *conditionals);
/* For a node of any type that has just been created with these parameters. */
void conditionals_note(struct conditionals *conditionals, CUgraphNode node,
                       const CUgraphNodeParams *parameters);
/* Whether the job has ever made a loop. */
bool conditionals_have_looped(struct conditionals *conditionals);
/* `node` must be a conditional one that lives. It has no bodies if it is not known. */
struct conditional conditionals_find(struct conditionals *conditionals, CUgraphNode node);

#endif
