#include "daemon/state/process_file.h"

#include "daemon/disk/record.h"
#include "protocol/base/memory.h"

#include <errno.h>
#include <stdlib.h>

enum {
    COUNTER_NAMES_MAX = 1024
};

struct reading {
    struct process *process;
    const struct process_links *links;
    bool introduced;
    /* Counters' numbers change between releases, so each file names its own. */
    enum counter counters[COUNTER_NAMES_MAX];
    size_t counter_count;
};

static void write_process(struct buffer *records, const struct process *process)
{
    const struct identity *identity = &process->identity;
    struct writer writer = writer_begin(records, RECORD_PROCESS, 14);

    writer_uint(&writer, identity->tenant.uid);
    writer_uint(&writer, identity->tenant.realm);
    writer_uint(&writer, identity->pid);
    writer_text(&writer, span_of(identity->comm));
    writer_text(&writer, span_of(identity->host));
    writer_text(&writer, span_of(identity->release));
    writer_text(&writer, span_of(identity->container));
    writer_text(&writer, span_of(identity->pod));
    writer_uint(&writer, process->minor);
    record_write_time(&writer, process->ended);
    record_write_tags(&writer, &process->tags);
    writer_uint(&writer, identity->birth);
    writer_uint(&writer, process->link);
    writer_uint(&writer, identity->pid_namespace);
    record_end(&writer);

    writer = writer_begin(records, RECORD_COUNTER_NAMES, 1);
    writer_array(&writer, COUNTER_COUNT);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        writer_text(&writer, span_of(counter_info[counter].name));
    record_end(&writer);
}

static void read_process(struct reading *reading, struct reader *fields)
{
    struct process *process = reading->process;
    struct identity *identity = &process->identity;

    identity->tenant.uid = (uint32_t)reader_uint(fields, UINT32_MAX);
    identity->tenant.realm = reader_uint(fields, UINT64_MAX);
    identity->pid = (uint32_t)reader_uint(fields, UINT32_MAX);
    record_read_shown(fields, identity->comm, sizeof(identity->comm));
    record_read_shown(fields, identity->host, sizeof(identity->host));
    record_read_shown(fields, identity->release, sizeof(identity->release));
    record_read_shown(fields, identity->container, sizeof(identity->container));
    record_read_shown(fields, identity->pod, sizeof(identity->pod));
    identity_name(identity);
    process->minor = reader_uint(fields, UINT64_MAX);
    process->ended = record_read_time(fields);
    record_read_tags(fields, &process->tags);
    if (reader_has_more(fields)) {
        identity->birth = reader_uint(fields, UINT64_MAX);
        process->link = reader_uint(fields, UINT64_MAX);
    }
    if (reader_has_more(fields))
        identity->pid_namespace = reader_uint(fields, INT64_MAX);
    reading->introduced = true;
}

static void read_counter_names(struct reading *reading, struct reader *fields)
{
    size_t count = reader_array(fields);

    fields->failed |= count > COUNTER_NAMES_MAX;
    for (reading->counter_count = 0; !fields->failed && reading->counter_count < count;) {
        struct span name = reader_text(fields, LIMIT_TEXT);

        reading->counters[reading->counter_count++] = counter_find(name);
    }
}

/* COUNTER_COUNT for none, and for one that this release does not know. */
static enum counter read_counter(const struct reading *reading, struct reader *fields)
{
    uint64_t index = reader_uint(fields, UINT64_MAX);

    return index < reading->counter_count ? reading->counters[index] : COUNTER_COUNT;
}

static void write_counters(struct writer *writer, const uint64_t *counters)
{
    size_t count = 0;

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        count += counters[counter] > 0;
    writer_array(writer, 2 * count);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (counters[counter] == 0)
            continue;
        writer_uint(writer, counter);
        writer_uint(writer, counters[counter]);
    }
}

static void read_counters(const struct reading *reading, struct reader *fields, uint64_t *counters)
{
    for (size_t pairs = reader_array(fields) / 2; pairs > 0; pairs--) {
        enum counter counter = read_counter(reading, fields);
        uint64_t value = reader_uint(fields, UINT64_MAX);

        if (counter != COUNTER_COUNT)
            counters[counter] = value;
    }
}

static void write_details(struct writer *writer, char *const *details)
{
    size_t count = 0;

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        count += details[counter] != NULL;
    writer_array(writer, 2 * count);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (!details[counter])
            continue;
        writer_uint(writer, counter);
        writer_text(writer, span_of(details[counter]));
    }
}

static char *read_optional_text(struct reader *fields)
{
    struct span text = reader_text(fields, LIMIT_TEXT);

    return text.size ? must_asprintf("%.*s", (int)text.size, text.data) : NULL;
}

static void read_details(const struct reading *reading, struct reader *fields, char **details)
{
    for (size_t pairs = reader_array(fields) / 2; pairs > 0; pairs--) {
        enum counter counter = read_counter(reading, fields);
        char *text = read_optional_text(fields);

        if (counter != COUNTER_COUNT && !details[counter])
            details[counter] = text;
        else
            free(text);
    }
}

static void write_membership(struct buffer *records, const struct membership *membership)
{
    struct writer writer = writer_begin(records, RECORD_MEMBERSHIP, 15 + SETTINGS_FIELDS);

    writer_uint(&writer, membership->capture->id);
    record_write_tags(&writer, &membership->tags);
    record_write_time(&writer, membership->began);
    record_write_time(&writer, membership_is_open(membership) ? 0 : membership->ended);
    writer_bool(&writer, membership->collected);
    writer_bool(&writer, membership->gave_way);
    writer_uint(&writer, membership->first_epoch);
    writer_uint(&writer, membership->end_epoch);
    writer_bool(&writer, membership_missed_cubins(membership));
    writer_uint(&writer, membership->refusal);
    writer_text(&writer, span_of(membership->reason));
    write_counters(&writer, membership->counters);
    write_details(&writer, membership_details(membership));
    settings_write_fields(&writer, &membership->settings);
    writer_uint(&writer, membership->settings.max_overhead);
    writer_bool(&writer, membership->settings.alternate);
    record_end(&writer);
}

static void read_membership(struct reading *reading, struct reader *fields)
{
    const struct process_links *links = reading->links;
    struct capture *capture = links->capture(links->argument, reader_uint(fields, UINT64_MAX));
    struct tags tags = {0};

    if (!capture)
        return;
    record_read_tags(fields, &tags);

    struct membership *membership = capture_insert(capture, reading->process, tags);
    membership->began = record_read_time(fields);
    membership->ended = record_read_time(fields);
    membership->ended = membership->ended ? membership->ended : NOT_ENDED;
    membership->collected = reader_bool(fields);
    membership->gave_way = reader_bool(fields);
    membership->first_epoch = reader_uint(fields, UINT64_MAX);
    membership->end_epoch = reader_uint(fields, UINT64_MAX);
    membership->cubins_missed = reader_bool(fields);
    membership->refusal = read_counter(reading, fields);
    membership->reason = read_optional_text(fields);
    read_counters(reading, fields, membership->counters);
    read_details(reading, fields, membership->details);
    settings_read_fields(fields, &membership->settings);
    membership->settings.max_overhead = settings_read_overhead(fields);
    membership->settings.alternate = reader_optional_bool(fields);
}

static void write_binding(struct buffer *records, const struct binding *binding)
{
    const struct cubin *cubin = binding->cubin;
    struct writer writer = writer_begin(records, RECORD_BINDING, cubin ? 10 : 5);

    writer_uint(&writer, binding->checksum);
    writer_bool(&writer, binding->offered);
    writer_bool(&writer, binding->shared);
    writer_bytes(&writer, binding->digest, sizeof(binding->digest));
    writer_bool(&writer, cubin != NULL);
    if (cubin) {
        writer_uint(&writer, cubin->identity.file);
        writer_uint(&writer, cubin->identity.sender.uid);
        writer_uint(&writer, cubin->identity.sender.realm);
        writer_bytes(&writer, cubin->identity.hash, sizeof(cubin->identity.hash));
        writer_bytes(&writer, cubin->identity.digest, sizeof(cubin->identity.digest));
    }
    record_end(&writer);
}

static void read_binding(struct reading *reading, struct reader *fields)
{
    struct binding *binding =
        bindings_get(&reading->process->bindings, reader_uint(fields, UINT64_MAX));
    struct cubin_identity identity;

    if (!binding) {
        fields->failed = true;
        return;
    }
    binding->offered = reader_bool(fields);
    binding->shared = reader_bool(fields);
    record_read_bytes(fields, binding->digest, sizeof(binding->digest));
    if (!reader_bool(fields))
        return;
    identity.file = reader_uint(fields, INT64_MAX - 1);
    identity.sender.uid = (uint32_t)reader_uint(fields, UINT32_MAX);
    identity.sender.realm = reader_uint(fields, UINT64_MAX);
    record_read_bytes(fields, identity.hash, sizeof(identity.hash));
    record_read_bytes(fields, identity.digest, sizeof(identity.digest));
    if (!fields->failed)
        binding_set(binding, reading->links->cubin(reading->links->argument, &identity));
}

static void write_sent_file(struct buffer *records, const struct sent_file *file)
{
    struct writer writer = writer_begin(records, RECORD_SENT_FILE, 3);

    writer_uint(&writer, file->key);
    writer_uint(&writer, file->fate);
    writer_uint(&writer, file->text ? file->text->file : 0);
    record_end(&writer);
}

static void read_sent_file(struct reading *reading, struct reader *fields)
{
    const struct process_links *links = reading->links;
    struct process *process = reading->process;
    uint64_t key = reader_uint(fields, UINT64_MAX);
    uint64_t fate = reader_uint(fields, UINT64_MAX);
    uint64_t text = reader_uint(fields, INT64_MAX / 2);
    struct sent_file *file = sent_files_add(&process->sent_files, key, fate);

    if (file && text)
        file->text = links->text(links->argument, process->identity.tenant, text);
}

static void write_slice(struct buffer *records, const struct slice *slice)
{
    struct writer writer = writer_begin(records, RECORD_SLICE, 10);

    writer_uint(&writer, slice->epoch);
    record_write_time(&writer, slice->start);
    record_write_time(&writer, slice->end);
    writer_bool(&writer, slice->lost);
    writer_uint(&writer, slice->file);
    writer_uint(&writer, slice->totals.executions);
    writer_uint(&writer, slice->totals.samples);
    writer_uint(&writer, slice->pending.executions);
    writer_uint(&writer, slice->pending.samples);
    write_counters(&writer, slice->counters);
    record_end(&writer);
}

static void read_slice(struct reading *reading, struct reader *fields)
{
    struct slice slice = {.epoch = reader_uint(fields, UINT64_MAX)};

    slice.start = record_read_time(fields);
    slice.end = record_read_time(fields);
    slice.lost = reader_bool(fields);
    slice.file = reader_uint(fields, INT64_MAX - 1);
    slice.totals.executions = reader_uint(fields, UINT64_MAX);
    slice.totals.samples = reader_uint(fields, UINT64_MAX);
    slice.pending.executions = reader_uint(fields, UINT64_MAX);
    slice.pending.samples = reader_uint(fields, UINT64_MAX);
    read_counters(reading, fields, slice.counters);
    history_append(&reading->process->history, slice_seal(&slice));
}

void process_file_write(struct buffer *records, const struct process *process)
{
    write_process(records, process);
    EACH_MEMBERSHIP (process, membership)
        write_membership(records, membership);
    for (size_t i = 0; i < process->bindings.count; i++)
        write_binding(records, &process->bindings.items[i]);
    for (size_t i = 0; i < process->sent_files.count; i++)
        write_sent_file(records, &process->sent_files.items[i]);
    for (size_t i = 0; i < process->history.count; i++)
        write_slice(records, process->history.slices[i]);
}

static void read_record(void *argument, struct frame *record)
{
    struct reading *reading = argument;

    if ((record->kind == RECORD_PROCESS) == reading->introduced)
        record->fields.failed = true;
    else if (record->kind == RECORD_PROCESS)
        read_process(reading, &record->fields);
    else if (record->kind == RECORD_COUNTER_NAMES)
        read_counter_names(reading, &record->fields);
    else if (record->kind == RECORD_MEMBERSHIP)
        read_membership(reading, &record->fields);
    else if (record->kind == RECORD_BINDING)
        read_binding(reading, &record->fields);
    else if (record->kind == RECORD_SENT_FILE)
        read_sent_file(reading, &record->fields);
    else if (record->kind == RECORD_SLICE)
        read_slice(reading, &record->fields);
}

int process_file_read(const struct buffer *records, struct process *process,
                      const struct process_links *links)
{
    struct reading reading = {.process = process, .links = links};

    return records_each(records, read_record, &reading) == 0 && reading.introduced ? 0 : -EBADMSG;
}
