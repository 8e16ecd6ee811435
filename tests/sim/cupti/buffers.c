#include "tests/sim/cupti/buffers.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "tests/sim/cupti/callbacks.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/util.h"

struct open_record {
    uint64_t id;
    union record *record;
    struct open_record *prev, *next;
};

struct loan {
    uint8_t *bytes;
    size_t size;
    size_t used;
    size_t records_left;
    struct open_record *open;
    struct loan *prev, *next;
};

static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
/* Oldest first. Only the last can have records left. */
static struct loan *loans;

void buffers_register(CUpti_BuffersCallbackRequestFunc request,
                      CUpti_BuffersCallbackCompleteFunc complete)
{
    request_buffer = request;
    complete_buffer = complete;
}

static struct loan *borrow(void)
{
    uint8_t *bytes = NULL;
    size_t size = 0;
    size_t record_limit = 0;

    if (!request_buffer)
        return NULL;
    enum place from = callbacks_move(PLACE_BUFFER);
    request_buffer(&bytes, &size, &record_limit);
    callbacks_move(from);
    if (!bytes)
        return NULL;

    struct loan *loan = sim_allocate(sizeof(*loan));
    loan->bytes = bytes;
    loan->size = size;
    if ((uintptr_t)bytes % _Alignof(union record) == 0)
        loan->records_left = size / sizeof(union record);
    if (record_limit && record_limit < loan->records_left)
        loan->records_left = record_limit;
    DL_APPEND(loans, loan);
    return loan;
}

static void open_record(struct loan *loan, union record *record, uint64_t id)
{
    struct open_record *open = sim_allocate(sizeof(*open));

    *open = (struct open_record){.id = id, .record = record};
    DL_PREPEND(loan->open, open);
}

union record *buffers_add(uint64_t id)
{
    struct loan *loan = loans && loans->prev->records_left ? loans->prev : borrow();

    if (!loan || !loan->records_left)
        return NULL;
    union record *record = memset(loan->bytes + loan->used, 0, sizeof(*record));
    loan->used += sizeof(*record);
    loan->records_left--;
    if (id)
        open_record(loan, record, id);
    return record;
}

union record *buffers_close(uint64_t id)
{
    for (struct loan *loan = loans; loan; loan = loan->next) {
        struct open_record *open;

        DL_SEARCH_SCALAR(loan->open, open, id, id);
        if (open) {
            union record *record = open->record;
            DL_DELETE(loan->open, open);
            free(open);
            return record;
        }
    }
    return NULL;
}

union record *buffers_next(uint8_t *bytes, size_t size, union record *previous)
{
    union record *records = (union record *)bytes;

    for (size_t i = previous ? (size_t)(previous - records) + 1 : 0; i < size / sizeof(*records);
         i++) {
        if (records[i].any.kind != CUPTI_ACTIVITY_KIND_INVALID)
            return &records[i];
    }
    return NULL;
}

void buffers_reopen_kernels(void)
{
    for (struct loan *loan = loans; loan; loan = loan->next) {
        for (union record *record = NULL;
             (record = buffers_next(loan->bytes, loan->used, record));) {
            if (record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
                record->kernel.start = record->kernel.end = 0;
                open_record(loan, record, UINT64_MAX);
            }
        }
    }
}

static void count_traced(const struct loan *loan)
{
    for (union record *record = NULL; (record = buffers_next(loan->bytes, loan->used, record));) {
        const CUpti_ActivityKernel9 *kernel = &record->kernel;

        if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->start &&
            kernel->end >= kernel->start)
            sim_ledger_add_kernel(
                kernel->name, kernel->deviceId,
                (struct sim_kernel_counts){.traced = 1, .traced_ns = kernel->end - kernel->start});
    }
}

static void give_back(struct loan *loan, enum delivery delivery)
{
    for (struct open_record *open = loan->open, *next; open; open = next) {
        next = open->next;
        if (delivery == DELIVER_FINAL)
            open->record->any.kind = CUPTI_ACTIVITY_KIND_INVALID;
        free(open);
    }
    count_traced(loan);

    enum place from = callbacks_move(PLACE_BUFFER);
    complete_buffer(NULL, 0, loan->bytes, loan->size, loan->used);
    callbacks_move(from);
    free(loan);
}

void buffers_deliver(enum delivery delivery)
{
    struct loan *waiting = loans;

    loans = NULL;
    for (struct loan *loan = waiting, *next; loan; loan = next) {
        next = loan->next;
        if (delivery != DELIVER_FULL)
            loan->records_left = 0;
        if (delivery >= DELIVER_FORCED || (!loan->records_left && !loan->open))
            give_back(loan, delivery);
        else
            DL_APPEND(loans, loan);
    }
}
