#include "client/views/document/trust.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <inttypes.h>

enum {
    PERIOD_LOG2_SAFE = 16 /* shorter periods overflow the hardware's buffer */
};

char *trust_advice(uint64_t samples, unsigned period_log2)
{
    struct buffer text = {0};
    uint64_t expected = samples;
    unsigned better = period_log2;

    if (samples >= TRUST_KERNEL_SAMPLES)
        return NULL;
    for (; expected < TRUST_KERNEL_SAMPLES && better > PERIOD_LOG2_SAFE; better--)
        expected *= 2;

    if (samples == 0)
        buffer_printf(&text, "No PC sample fell in this kernel. ");
    else
        buffer_printf(&text, "Too few PC samples to trust: %" PRIu64 ". For about %d, ", samples,
                      TRUST_KERNEL_SAMPLES);
    buffer_printf(&text, "%s", samples == 0 ? "Capture" : "capture");
    if (better < period_log2)
        buffer_printf(&text, " with --period-log2 %u", better);
    if (expected < TRUST_KERNEL_SAMPLES) {
        buffer_printf(&text, "%s", better < period_log2 ? " and" : "");
        if (samples == 0)
            buffer_printf(&text, " for longer");
        else
            buffer_printf(&text, " for %" PRIu64 " times as long",
                          (TRUST_KERNEL_SAMPLES + expected - 1) / expected);
    }
    buffer_printf(&text, ".");
    return must_buffer_string(&text);
}
