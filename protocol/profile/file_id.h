/*
 * Tells source files of one basename apart. Only such files have an id, in their samples' labels
 * and in their facts. Its first half is a hash of the path, and its second of the size and time.
 * A file's title is its basename, followed by "#" and its id if it has one.
 */
#ifndef PCSAMP_PROTOCOL_PROFILE_FILE_ID_H
#define PCSAMP_PROTOCOL_PROFILE_FILE_ID_H

#include "protocol/profile/profile.h"

#include <jansson.h>

enum {
    FILE_ID_SIZE = 13
};

/* `path` is NULL if it is not known. Returns `out`. */
const char *file_id_make(char out[static FILE_ID_SIZE], const char *path, uint64_t size,
                         uint64_t modified);
bool file_id_has_path(const char *id);
/* False if either's path is not known. */
bool file_ids_share_path(const char *a, const char *b);

/* `id` is NULL or empty for none. Free these two. */
char *file_title(const char *name, const char *id);
char *file_fact_title(const json_t *file);
/* The id in a title, or an empty string. */
const char *file_title_id(const char *title);
/* Whether two file facts have the same name, size and time. */
bool file_facts_look_alike(const json_t *a, const json_t *b);

/* `ids` has the new id, which may be empty, for each title that is to change. */
void file_ids_replace(struct profile *profile, const json_t *ids);
/* Puts titles in the place of the file labels, so that whatever goes by those keeps files apart. */
void file_ids_show(struct profile *profile);

#endif
