#include "client/commands/commands.h"
#include "client/subject/view.h"
#include "client/views/hottest.h"
#include "client/views/top/busy.h"
#include "client/views/top/hosts.h"
#include "client/views/top/members.h"
#include "client/views/top/sampled.h"
#include "protocol/base/arguments.h"

static enum status render(FILE *out, const struct subject *subject, const struct options *options,
                          struct error *error)
{
    const struct view_options *view = &options->view;
    const struct profile *profile = subject->profile;
    struct printer printer = {.out = out, .names.whole = view->full_names, .limit = view->limit};

    bool by_member = view->by == BY_RANK || view->by == BY_NODE;
    /* "host" is both the code that launches and a machine. */
    bool machines = view->by == BY_HOST && members_span_hosts(profile);

    (void)error;
    printer_learn(&printer, profile);
    fprintf(out, "profile: %s\n", subject->name);
    preamble_print(out, &subject->preamble);
    busy_print(out, subject, by_member || machines ? 0 : view->limit);
    if (machines)
        members_print(&printer, subject, BY_NODE);
    if (profile->sample_count == 0)
        fprintf(out, "\nThe profile is empty: no kernel was seen to run.\n");
    else if (by_member)
        members_print(&printer, subject, view->by);
    else if (view->by == BY_HOST)
        hosts_print(&printer, profile, view->all_frames);
    else if (view->by == BY_LINE || view->by == BY_STALL)
        sampled_print(&printer, profile, view->by);
    else
        hottest_print_stalls(&printer, profile);
    printer_finish(&printer);
    return STATUS_DONE;
}

int command_top(struct options *options)
{
    if (options->view.all_frames && options->view.by != BY_HOST)
        return complain(STATUS_REFUSED, "top: --all-frames needs --by host");
    return view_run(options, render);
}
