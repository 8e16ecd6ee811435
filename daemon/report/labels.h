/* The labels of one pprof sample; docs/labels.md is their reference. */
#ifndef PCSAMP_DAEMON_REPORT_LABELS_H
#define PCSAMP_DAEMON_REPORT_LABELS_H

#include "daemon/report/attribution.h"
#include "daemon/report/source.h"
#include "protocol/profile/file_id.h"

enum {
    LABELS_MAX = 2 * TAGS_MAX + TAGS_DEFAULT_MAX + 32,
    LABELS_RECENT_BITS = 8,
};

struct labels {
    struct profile *profile;
    struct profile_label items[LABELS_MAX];
    uint32_t count;
    /* The profile's numbers of the texts that were used last, by their addresses. */
    struct recent_text {
        const char *text;
        uint32_t number;
    } recent[1 << LABELS_RECENT_BITS];
};

/* What is known of a sampled PC. */
struct pc_facts {
    enum attribution attribution;
    struct source source;
    const char *source_function;                       /* demangled; it outlasts the labels */
    char file_id[FILE_ID_SIZE], site_id[FILE_ID_SIZE]; /* empty unless they are needed */
    uint64_t checksum;
    uint32_t pc;
    bool untraced;
};

/* The labels common to a process's samples. Tags with reserved names are counted in `report`. */
struct labels labels_for_process(struct profile *profile, struct process_report *report);
void labels_add_row(struct labels *labels, const struct row *row, enum caveat caveat);
/* Returns how many of the labels that it added are undecided. */
unsigned labels_add_pc(struct labels *labels, const struct pc_facts *facts);
/* gpu_stall, or all 0 for an empty name. The name must outlast the labels. */
struct profile_label labels_stall(struct labels *labels, const char *stall);

#endif
