#include "inject/cupti/conditionals.h"

void conditionals_init(struct conditionals *conditionals)
{
    pthread_mutex_init(&conditionals->lock, NULL);
}

void conditionals_note(struct conditionals *conditionals, CUgraphNode node,
                       const CUgraphNodeParams *parameters)
{
    if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return;
    pthread_mutex_lock(&conditionals->lock);
    conditionals->ring[conditionals->added++ % CONDITIONALS_MAX] = (struct conditional){
        node, parameters->conditional.phGraph_out, parameters->conditional.size,
        parameters->conditional.type == CU_GRAPH_COND_TYPE_WHILE};
    conditionals->looped |= parameters->conditional.type == CU_GRAPH_COND_TYPE_WHILE;
    pthread_mutex_unlock(&conditionals->lock);
}

bool conditionals_have_looped(struct conditionals *conditionals)
{
    pthread_mutex_lock(&conditionals->lock);
    bool looped = conditionals->looped;
    pthread_mutex_unlock(&conditionals->lock);
    return looped;
}

/* The latest first, as a new node may have the address of one that is gone. */
struct conditional conditionals_find(struct conditionals *conditionals, CUgraphNode node)
{
    struct conditional found = {0};

    pthread_mutex_lock(&conditionals->lock);
    for (size_t age = 1; age <= conditionals->added && age <= CONDITIONALS_MAX && !found.node;
         age++) {
        const struct conditional *each =
            &conditionals->ring[(conditionals->added - age) % CONDITIONALS_MAX];

        if (each->node == node)
            found = *each;
    }
    pthread_mutex_unlock(&conditionals->lock);
    return found;
}
