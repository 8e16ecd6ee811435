#include "daemon/report/files.h"

#include "protocol/base/json.h"

#include <string.h>

bool files_find_shared_names(struct snapshot *snapshot)
{
    json_t *ids = json_object();
    char id[FILE_ID_SIZE];

    snapshot->shared_names = json_object();
    for (size_t i = 0; i < snapshot->report_count; i++) {
        const struct process_report *report = &snapshot->reports[i];

        for (size_t k = 0; k < report->file_count; k++) {
            const struct line_position *file = &report->files[k];
            const char *name = text_basename(file->file);

            file_id_make(id, file->file, file->file_size, file->file_mtime);
            if (!json_object_get(ids, name))
                json_object_set_new_nocheck(ids, name, json_string(id));
            else if (strcmp(json_text(ids, name), id) != 0)
                json_object_set_new_nocheck(snapshot->shared_names, name, json_true());
        }
    }
    json_decref(ids);
    return json_object_size(snapshot->shared_names) > 0;
}

const char *files_id(char out[static FILE_ID_SIZE], const struct snapshot *snapshot,
                     const struct line_position *position)
{
    out[0] = '\0';
    if (json_object_get(snapshot->shared_names, text_basename(position->file)))
        file_id_make(out, position->file, position->file_size, position->file_mtime);
    return out;
}
