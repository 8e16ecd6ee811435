/* Reads the kernel nodes of the job's graphs. On the job's threads, from inside the gate. */
#ifndef PCSAMP_INJECT_CUPTI_GRAPH_NODES_H
#define PCSAMP_INJECT_CUPTI_GRAPH_NODES_H

#include "inject/cupti/conditionals.h"

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

/* As much of a node as it takes to make another that the driver accepts. */
struct kernel_node {
    CUmodule module;
    CUfunction function;
    unsigned grid[3], block[3], cluster[3];
    unsigned shared_bytes;
    bool conditional, looped; /* it is in the body of such a node */
};

/* `kernel` lacks its module and its cluster. `depth` is 0 outside child graphs. */
typedef void kernel_visitor(void *argument, CUgraphNode node, struct kernel_node *kernel,
                            unsigned depth);

void graph_visit_kernels(CUgraph graph, struct conditionals *conditionals, kernel_visitor *visit,
                         void *argument);
/* From parameters that the driver has accepted. Its function is NULL if it cannot be had. */
struct kernel_node kernel_node_from(const CUDA_KERNEL_NODE_PARAMS_v2 *given);
bool kernel_node_find_module(struct kernel_node *kernel);
void kernel_node_find_cluster(struct kernel_node *kernel, CUgraphNode node);
/* The driver's, or NULL. */
const char *kernel_node_name(const struct kernel_node *kernel);

/*
 * Uploads a graph of each kernel alone, and never launches it. CUPTI shows the cubin of a graph's
 * first kernel when it is uploaded or launched, and no other.
 */
void kernel_nodes_upload(const struct kernel_node *kernels, size_t count, CUstream stream);

#endif
