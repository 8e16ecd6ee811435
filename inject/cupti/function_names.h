/*
 * The names in PC samples. CUPTI allocates one for each function that it samples, hands it out
 * again with every sample, and leaves it to its client to free. A zeroed struct is empty. The
 * samplers' lock guards it.
 */
#ifndef PCSAMP_INJECT_CUPTI_FUNCTION_NAMES_H
#define PCSAMP_INJECT_CUPTI_FUNCTION_NAMES_H

#include <cupti_pcsampling.h>

struct function_names {
    void *tree; /* of tsearch(3) */
};

void function_names_adopt(struct function_names *names, const CUpti_PCSamplingData *page);
/* Only once CUPTI is finalized. */
void function_names_free(struct function_names *names);

#endif
