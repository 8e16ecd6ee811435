/* The health report's first line: what needs action, then what was collected, then both counts. */
#ifndef PCSAMP_PROTOCOL_HEALTH_SUMMARY_H
#define PCSAMP_PROTOCOL_HEALTH_SUMMARY_H

#include "protocol/health/health.h"

/* `anomalies` is the document's array. Free the line. */
char *summary_render(const struct health *health, size_t warnings, const json_t *anomalies);

#endif
