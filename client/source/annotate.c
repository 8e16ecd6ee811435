#include "client/commands/commands.h"
#include "client/subject/view.h"

static enum status render(FILE *out, const struct subject *subject, const struct options *options,
                          struct error *error)
{
    (void)options;
    preamble_print(out, &subject->preamble);
    return error_set(error, STATUS_FAILED, "annotate is not built yet");
}

int command_annotate(struct options *options)
{
    return view_run(options, render);
}
