/* What the reasons that a warp stalls for mean to a programmer. */
#ifndef PCSAMP_CLIENT_VIEWS_DOCUMENT_STALLS_H
#define PCSAMP_CLIENT_VIEWS_DOCUMENT_STALLS_H

/* What it means and what usually helps; there is an answer for any name. */
const char *stall_advice(const char *reason);

#endif
