/*
 * The activity buffers that the client has lent. The caller serializes all calls but
 * buffers_next(); the client's buffer callbacks run inside them.
 */
#ifndef SIM_BUFFERS_H
#define SIM_BUFFERS_H

#include <cupti.h>
#include <stdbool.h>

/* Longer than any record that a client knows, since records grow with each release. */
union record {
    CUpti_Activity any;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemset4 set;
    uint64_t room[32];
};

enum delivery {
    DELIVER_FULL,     /* buffers that take no more records, and have none open */
    DELIVER_COMPLETE, /* likewise, after closing the current one */
    DELIVER_FORCED,   /* all, with open records as they are */
    DELIVER_FINAL,    /* all, without the open records */
};

void buffers_register(CUpti_BuffersCallbackRequestFunc request,
                      CUpti_BuffersCallbackCompleteFunc complete);
/* A zeroed record, or NULL if the client gives no room. With an `id` other than 0, it is open. */
union record *buffers_add(uint64_t id);
/* Closes a record and returns it, or NULL if it is gone. Fill it in before the next call. */
union record *buffers_close(uint64_t id);
/* Takes the times from every kernel's record, and leaves it open for good. */
void buffers_reopen_kernels(void);
void buffers_deliver(enum delivery delivery);

/* The record after `previous`, the first after NULL, or NULL at the end. */
union record *buffers_next(uint8_t *bytes, size_t size, union record *previous);

#endif
