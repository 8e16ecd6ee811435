#include "inject/send/offers.h"

#include <utlist.h>

enum {
    OPEN_BYTES_MOST = 64 << 20
};

static void finish(struct offers *offers, struct module *module)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it supposes an unlinked module. */
    DL_DELETE(offers->open, module);
    offers->bytes -= module->cubin.size;
    module_destroy(module);
}

void offers_make(struct offers *offers, uint64_t checksum)
{
    struct module *module;

    while (offers->bytes < OPEN_BYTES_MOST && (module = modules_take(offers->modules, checksum))) {
        struct writer writer = link_begin(offers->link, MESSAGE_CUBIN_OFFER, 4);

        module->offer = offers->count++;
        DL_APPEND(offers->open, module);
        offers->bytes += module->cubin.size;
        writer_uint(&writer, module->offer);
        writer_uint(&writer, module->checksum);
        writer_bytes(&writer, module->digest, sizeof(module->digest));
        writer_uint(&writer, module->cubin.size);
        if (writer_end(&writer) < 0)
            finish(offers, module);
    }
}

void offers_answered(struct offers *offers, uint64_t id, bool wanted)
{
    struct module *module;

    DL_SEARCH_SCALAR(offers->open, module, offer, id);
    if (module && wanted)
        module->wanted = true;
    else if (module)
        finish(offers, module);
}

void offers_send(struct offers *offers)
{
    while (offers->link->out.size < LIMIT_CHUNK) {
        struct module *module;

        DL_SEARCH_SCALAR(offers->open, module, wanted, true);
        if (!module)
            return;
        size_t left = module->cubin.size - module->sent;
        size_t size = left < LIMIT_CHUNK ? left : LIMIT_CHUNK;
        struct writer writer = link_begin(offers->link, MESSAGE_CUBIN_CHUNK, 2);

        writer_uint(&writer, module->offer);
        writer_bytes(&writer, module->cubin.data + module->sent, size);
        module->sent += size;
        if (writer_end(&writer) < 0 || size == left)
            finish(offers, module);
    }
}

void offers_release(struct offers *offers)
{
    while (offers->open)
        finish(offers, offers->open);
}
