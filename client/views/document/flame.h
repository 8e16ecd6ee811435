/* A profile's stacks, continued down to lines and stall reasons: Flame in page/types.js. */
#ifndef PCSAMP_CLIENT_VIEWS_DOCUMENT_FLAME_H
#define PCSAMP_CLIENT_VIEWS_DOCUMENT_FLAME_H

#include "client/analysis/analysis.h"

#include <jansson.h>

/* A new object. Each account with time has a root, in their order. It needs DETAIL_LISTINGS. */
json_t *flame_build(const struct analysis *analysis);

#endif
