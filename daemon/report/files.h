/* The source files that a projection has met, and the ids of those that share a basename. */
#ifndef PCSAMP_DAEMON_REPORT_FILES_H
#define PCSAMP_DAEMON_REPORT_FILES_H

#include "daemon/report/snapshot.h"
#include "protocol/profile/file_id.h"

/* Call it after a projection. If it returns true, project again, to give those files their ids. */
bool files_find_shared_names(struct snapshot *snapshot);
/* Empty unless the file needs one. Returns `out`. */
const char *files_id(char out[static FILE_ID_SIZE], const struct snapshot *snapshot,
                     const struct line_position *position);

#endif
