#include "tests/sim/job/marks.h"

#include "tests/sim/driver/util.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The default domain is written "-". */
static nvtxDomainHandle_t need_domain(struct script *script)
{
    const char *name = script_need(script, "domain");

    return strcmp(name, "-") ? nvtxDomainCreateA(name) : NULL;
}

/* In wide characters each byte stands for one, as in Latin-1. */
void marks_push(struct script *script)
{
    nvtxDomainHandle_t domain = need_domain(script);
    const char *form = script_need(script, "form");
    const char *text = script_rest(script);
    nvtxEventAttributes_t attributes = {.version = NVTX_VERSION, .size = sizeof(attributes)};
    wchar_t wide[512] = {0};

    for (size_t i = 0; text[i] && i + 1 < SIM_LENGTH(wide); i++)
        wide[i] = (unsigned char)text[i];
    if (!strcmp(form, "registered")) {
        attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
        attributes.message.registered = nvtxDomainRegisterStringA(domain, text);
    } else if (!strcmp(form, "wide")) {
        attributes.messageType = NVTX_MESSAGE_TYPE_UNICODE;
        attributes.message.unicode = wide;
    } else {
        attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
        attributes.message.ascii = text;
    }

    if (domain)
        nvtxDomainRangePushEx(domain, &attributes);
    else if (!strcmp(form, "plain"))
        nvtxRangePushA(text);
    else if (!strcmp(form, "wide"))
        nvtxRangePushW(wide);
    else
        nvtxRangePushEx(&attributes);
}

void marks_pop(struct script *script)
{
    nvtxDomainHandle_t domain = need_domain(script);

    if (domain)
        nvtxDomainRangePop(domain);
    else
        nvtxRangePop();
}
#else
void marks_push(struct script *script)
{
    (void)script;
    sim_misuse("built without NVTX's headers");
}

void marks_pop(struct script *script)
{
    marks_push(script);
}
#endif
