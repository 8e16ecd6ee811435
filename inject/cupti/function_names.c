#include "inject/cupti/function_names.h"

#include <search.h>
#include <stdlib.h>

static int compare_addresses(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void function_names_adopt(struct function_names *names, const CUpti_PCSamplingData *page)
{
    const char *previous = NULL;

    for (size_t i = 0; i < page->totalNumPcs && i < page->collectNumPcs; i++) {
        const char *name = page->pPcData[i].functionName;

        if (name && name != previous)
            tsearch(name, &names->tree, compare_addresses);
        previous = name;
    }
}

void function_names_free(struct function_names *names)
{
    tdestroy(names->tree, free);
    names->tree = NULL;
}
