#include "inject/stack/renumbering.h"

#include "inject/loader/imports.h"
#include "inject/loader/loader.h"
#include "protocol/base/memory.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#define METHOD "_set_sequence_nr"
#define TO_NUMBER "PyLong_AsUnsignedLongLong"

enum {
    SLOTS = 1 << 18,
    TAKES_ONE_ARGUMENT = 8, /* METH_O */
};

typedef void *method(void *node, void *number);

/* A PyMethodDef. */
struct definition {
    const char *name;
    void *function;
    int flags;
};

/* The least and greatest number / SLOTS, plus one, of those with one remainder. 0 for none. */
static struct slot {
    _Atomic uint32_t least, greatest;
} slots[SLOTS];

/* PyTorch has one for the nodes of its own operations, and one for functions written in Python. */
static _Atomic(method *) originals[2];
static _Atomic(unsigned long long (*)(void *)) to_number;

/* 0 for a number that no thread counts up to. */
static uint32_t round_of(uint64_t sequence)
{
    return sequence / SLOTS < UINT32_MAX ? (uint32_t)(sequence / SLOTS) + 1 : 0;
}

/* The GIL keeps other writers out. */
static void note(uint64_t sequence)
{
    struct slot *slot = &slots[sequence % SLOTS];
    uint32_t round = round_of(sequence);

    if (round && (!slot->least || round < slot->least))
        slot->least = round;
    if (round > slot->greatest)
        slot->greatest = round;
}

bool renumbering_has_used(uint64_t sequence)
{
    const struct slot *slot = &slots[sequence % SLOTS];
    uint32_t round = round_of(sequence);

    return !round || (slot->least <= round && round <= slot->greatest);
}

/* Once PyTorch has taken the number, converting it again cannot fail. */
static void *renumber(method *original, void *node, void *number)
{
    void *result = original(node, number);

    if (result)
        note(to_number(number));
    return result;
}

static void *renumber_first(void *node, void *number)
{
    imports_acquire();
    return renumber(originals[0], node, number);
}

static void *renumber_second(void *node, void *number)
{
    imports_acquire();
    return renumber(originals[1], node, number);
}

static bool redirect(void *bindings, struct definition *definition)
{
    static method *const replacements[COUNT_OF(originals)] = {renumber_first, renumber_second};

    for (size_t i = 0; i < COUNT_OF(originals); i++) {
        if (!originals[i])
            originals[i] = definition->function;
        if (originals[i] == definition->function)
            return imports_redirect_pointer(bindings, &definition->function, replacements[i]);
    }
    return false;
}

static bool lies_in(const struct loader_module *module, const void *address, size_t size,
                    unsigned flags)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        uintptr_t offset = (uintptr_t)address - module->bias - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) && offset < segment->p_memsz &&
            size <= segment->p_memsz - offset)
            return true;
    }
    return false;
}

/* What else it passes over may be changing, so it reads each word once. */
__attribute__((no_sanitize("address", "thread"))) static bool
is_the_method(const struct loader_module *module, const volatile struct definition *definition)
{
    if (definition->flags != TAKES_ONE_ARGUMENT)
        return false;

    const char *name = definition->name;
    return lies_in(module, definition->function, 1, PF_X) &&
           lies_in(module, name, sizeof(METHOD), PF_R) && !memcmp(name, METHOD, sizeof(METHOD));
}

static bool search(void *bindings, const struct loader_module *module, const ElfW(Phdr) * segment)
{
    uintptr_t start = module->bias + segment->p_vaddr;

    for (uintptr_t at = start + -start % sizeof(void *);
         at + sizeof(struct definition) <= start + segment->p_memsz; at += sizeof(void *)) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers */
        struct definition *definition = (struct definition *)at;

        if (is_the_method(module, definition) && !redirect(bindings, definition))
            return false;
    }
    return true;
}

bool renumbering_watch(void *bindings)
{
    struct loader_module module;

    loader_enter();
    to_number = dlsym(RTLD_DEFAULT, TO_NUMBER);
    if (!to_number)
        to_number = dlsym(bindings, TO_NUMBER);

    bool watched = to_number && loader_find_opened(bindings, &module);
    for (size_t i = 0; watched && i < module.segment_count; i++) {
        if (module.segments[i].p_type == PT_LOAD && (module.segments[i].p_flags & PF_W))
            watched = search(bindings, &module, &module.segments[i]);
    }
    dlerror();
    loader_leave();
    return watched;
}
