/* Resolves a sampled PC to source, or says why not. This alone decides gpu_src_status. */
#ifndef PCSAMP_DAEMON_REPORT_SOURCE_H
#define PCSAMP_DAEMON_REPORT_SOURCE_H

#include "daemon/report/snapshot.h"

/* Undecided is zero, so that a field left unset claims nothing. */
enum source_status {
    STATUS_UNDECIDED,
    STATUS_RESOLVED,
    STATUS_NO_LINEINFO,
    STATUS_NO_MODULE,
    STATUS_UNMAPPED,
};

struct source {
    enum source_status status;
    const char *problem;            /* under STATUS_NO_MODULE */
    const struct line_table *table; /* under STATUS_RESOLVED */
    struct line_position position;  /* under STATUS_RESOLVED: the innermost */
    struct line_position site;      /* if `inlined`: the outermost */
    bool inlined;
};

struct source source_resolve(const struct process_report *report, const struct function *function,
                             uint32_t pc);
/* LINE_SYMBOL_MISMATCH if there is no cubin to tell. */
enum line_symbol_kind source_symbol_kind(const struct process_report *report,
                                         const struct function *function);

#endif
