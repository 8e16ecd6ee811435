/* When a count of PC samples is too small to go by, and how to get a larger one. */
#ifndef PCSAMP_CLIENT_VIEWS_DOCUMENT_TRUST_H
#define PCSAMP_CLIENT_VIEWS_DOCUMENT_TRUST_H

#include <stdint.h>

enum {
    TRUST_LINE_SAMPLES = 100,    /* n samples are good to 2/sqrt(n), which is 20% here */
    TRUST_KERNEL_SAMPLES = 1000, /* so that a line with a tenth of them has enough */
};

/* Advice for a kernel with that many samples, for the caller to free; NULL if they are enough. */
char *trust_advice(uint64_t samples, unsigned period_log2);

#endif
