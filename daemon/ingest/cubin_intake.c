#include "daemon/ingest/cubin_intake.h"

#include "protocol/base/memory.h"
#include "protocol/wire/digest.h"
#include "protocol/wire/writer.h"

#include <errno.h>
#include <string.h>

/* Returns whether the cubin must be sent. */
static bool consider(struct cubin_intake *intake, struct binding *binding, const uint8_t *digest)
{
    if (binding->offered && memcmp(binding->digest, digest, CUBIN_DIGEST_SIZE) != 0)
        binding->shared = true;
    if (binding->shared)
        return false;

    struct cubin *known = cubin_store_find(intake->store, intake->process->identity.tenant, digest);
    binding->offered = true;
    memcpy(binding->digest, digest, CUBIN_DIGEST_SIZE);
    if (known)
        binding_set(binding, known);
    return binding->awaited == 0 && (!known || intake->wants_all);
}

void cubin_intake_offer(struct cubin_intake *intake, struct reader *fields, struct buffer *out)
{
    uint64_t offer = reader_uint(fields, UINT64_MAX);
    uint64_t checksum = reader_uint(fields, UINT64_MAX);
    struct span digest = reader_bytes(fields);
    uint64_t size = reader_uint(fields, UINT64_MAX);

    fields->failed |= digest.size != CUBIN_DIGEST_SIZE;
    if (fields->failed)
        return;

    intake->process->history.changed = true;
    struct binding *binding = bindings_get(&intake->process->bindings, checksum);
    bool wanted = binding && consider(intake, binding, (const uint8_t *)digest.data) && size > 0 &&
                  size <= LIMIT_CUBIN;
    if (wanted) {
        binding->offer = offer;
        binding->awaited = size;
    }
    struct writer writer = writer_begin(out, MESSAGE_CUBIN_ANSWER, 2);
    writer_uint(&writer, offer);
    writer_bool(&writer, wanted);
    writer_end(&writer);
}

static struct binding *awaiting(const struct bindings *bindings, uint64_t offer)
{
    for (size_t i = 0; i < bindings->count; i++) {
        if (bindings->items[i].awaited > 0 && bindings->items[i].offer == offer)
            return &bindings->items[i];
    }
    return NULL;
}

int cubin_intake_chunk(struct cubin_intake *intake, struct reader *fields, struct error *error)
{
    uint64_t offer = reader_uint(fields, UINT64_MAX);
    struct span chunk = reader_bytes(fields);
    struct binding *binding = awaiting(&intake->process->bindings, offer);
    uint8_t digest[CUBIN_DIGEST_SIZE];

    /* A replay sends cubins whether or not they are wanted. */
    if (fields->failed || !binding)
        return 0;
    if (offer != intake->offer)
        buffer_release(&intake->bytes);
    intake->offer = offer;
    buffer_append(&intake->bytes, chunk.data, chunk.size);
    if (intake->bytes.failed)
        memory_exhausted();
    if (intake->bytes.size < binding->awaited)
        return 0;

    cubin_digest(intake->bytes.data, intake->bytes.size, digest);
    if (intake->bytes.size > binding->awaited ||
        memcmp(digest, binding->digest, sizeof(digest)) != 0)
        return error_set(error, -EINVAL, "a cubin differs from its offer in size or digest");
    binding->awaited = 0;
    intake->process->history.changed = true;
    binding_set(binding,
                cubin_store_add(intake->store, intake->process->identity.tenant, &intake->bytes));
    return 0;
}
