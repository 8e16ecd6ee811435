#include "client/subject/subject.h"

#include "client/remote/gather.h"
#include "client/subject/filter.h"
#include "client/subject/profile_file.h"
#include "client/subject/thinning.h"
#include "protocol/base/memory.h"
#include "protocol/profile/facts/read.h"
#include "protocol/profile/fleet/fleet.h"
#include "protocol/profile/pprof.h"

#include <stdlib.h>
#include <string.h>

static enum status fetch(struct subject *subject, const struct options *options,
                         struct reply *reply, struct error *error)
{
    struct report_order order = {MESSAGE_DUMP, options->view.capture, thinning_apply};
    struct error cause;
    enum status status = gather_report(options, order, reply, &cause);

    subject->lacks_hosts = status != STATUS_DONE;
    if (reply->document)
        return STATUS_DONE;
    return error_set(error, status, "%s. For a saved profile, name its file, such as gpu.pb.gz",
                     cause.text);
}

static char *name_of(const char *path, const json_t *health)
{
    struct buffer name = {0};

    if (!path)
        buffer_printf(&name, "capture ");
    text_escape(&name, span_of(!path               ? json_text(health, "capture")
                               : strcmp(path, "-") ? path
                                                   : "standard input"));
    return must_buffer_string(&name);
}

static void load_report(struct subject *subject)
{
    facts_report(&subject->facts, subject->name, &subject->health);

    json_t *document = health_json(&subject->health);
    subject->report =
        subject->facts.counted ? health_lines(document) : json_incref(subject->facts.stated);
    json_decref(document);
}

static void narrow(struct subject *subject, const struct view_options *options)
{
    char *filter = filter_describe(options);
    size_t before = subject->profile->sample_count;

    if (!filter)
        return;
    filter_apply(subject->profile, options);
    subject->filtered_out = before - subject->profile->sample_count;
    preamble_add(&subject->preamble, REMARK_SETTING, "filter: %s; shares are of what it keeps",
                 filter);
    free(filter);
}

enum status subject_load(struct subject *subject, const char *path, const struct options *options,
                         struct error *error)
{
    struct reply reply = {0};
    struct error cause;

    *subject = (struct subject){0};
    if (path && options->view.capture)
        return error_set(error, STATUS_REFUSED, "name a file or --capture, not both");
    if (path && (options->query.since || options->query.until))
        return error_set(error, STATUS_REFUSED,
                         "a saved profile has no times; give --since and --until to dump");

    enum status status = path ? STATUS_DONE : fetch(subject, options, &reply, error);
    if (status == STATUS_DONE) {
        subject->name = name_of(path, reply.document);
        if (!path || profile_file_read(path, &reply.profile, &cause) == 0)
            subject->profile = pprof_read(&reply.profile, &cause);
        if (!subject->profile || facts_read(&subject->facts, subject->profile, &cause) < 0)
            status =
                error_set(error, STATUS_FAILED, "cannot read %s: %s", subject->name, cause.text);
    }
    reply_release(&reply);
    if (status != STATUS_DONE)
        return status;
    fleet_restore(subject->profile);
    load_report(subject);
    preamble_build(&subject->preamble, subject->profile, &subject->facts, &subject->health,
                   subject->report);
    narrow(subject, &options->view);
    return STATUS_DONE;
}

void subject_release(struct subject *subject)
{
    preamble_release(&subject->preamble);
    json_decref(subject->report);
    health_release(&subject->health);
    facts_release(&subject->facts);
    profile_destroy(subject->profile);
    free(subject->name);
}
