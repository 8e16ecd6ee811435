#include "inject/loader/huge_pages.h"

#include "inject/loader/loader.h"

#include <sys/mman.h>
#include <sys/param.h>

static const size_t HUGE_PAGE = 2 << 20;

enum {
    COLLAPSE = 25, /* madvise's, from Linux 6.1 */
};

struct huge_pages huge_pages_of(void *module)
{
    struct loader_module found;

    if (!loader_find_opened(module, &found))
        return (struct huge_pages){0};
    for (size_t i = 0; i < found.segment_count; i++) {
        const Elf64_Phdr *segment = &found.segments[i];
        uintptr_t start = found.bias + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && segment->p_memsz >= segment->p_filesz + HUGE_PAGE)
            return (struct huge_pages){roundup(start + segment->p_filesz, HUGE_PAGE),
                                       start + segment->p_memsz};
    }
    return (struct huge_pages){0};
}

bool huge_pages_advance(struct huge_pages *pages)
{
    void *page = (void *)pages->next; /* NOLINT(performance-no-int-to-ptr): ELF gives a number */

    if (pages->next + HUGE_PAGE > pages->end)
        return false;
    /* An older kernel refuses the second, and follows the first in its own time. */
    madvise(page, HUGE_PAGE, MADV_HUGEPAGE);
    madvise(page, HUGE_PAGE, COLLAPSE);
    pages->next += HUGE_PAGE;
    return true;
}
