#include "daemon/report/labels.h"

#include <string.h>

static const char *const serialized_names[] = {
    [SERIALIZED_UNKNOWN] = "unknown",
    [SERIALIZED_TRUE] = "true",
    [SERIALIZED_FALSE] = "false",
};

static const char *const attribution_names[] = {
    [ATTRIBUTION_UNDECIDED] = "unset-pc-attrib",
    [ATTRIBUTION_EXACT] = "exact",
    [ATTRIBUTION_KERNEL] = "kernel",
    [ATTRIBUTION_KERNEL_AMBIGUOUS] = "kernel-ambiguous",
    [ATTRIBUTION_KERNEL_MULTIDEVICE] = "kernel-multidevice",
};

static const char *const status_names[] = {
    [STATUS_UNDECIDED] = "unset-src-status", [STATUS_RESOLVED] = "resolved",
    [STATUS_NO_LINEINFO] = "no-lineinfo",    [STATUS_NO_MODULE] = "no-module",
    [STATUS_UNMAPPED] = "unmapped",
};

/* The text must stay as it is for as long as the labels are used. */
static uint32_t number_of(struct labels *labels, const char *text)
{
    uint64_t hash = (uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15);
    struct recent_text *recent = &labels->recent[hash >> (64 - LABELS_RECENT_BITS)];

    if (recent->text != text)
        *recent = (struct recent_text){text, profile_string(labels->profile, text)};
    return recent->number;
}

/* Replaces an earlier value. pprof cannot hold an empty one, so that sets nothing. */
static void set_string(struct labels *labels, const char *key, uint32_t value)
{
    struct profile_label label = {number_of(labels, key), value};
    uint32_t index = 0;

    if (!value)
        return;
    while (index < labels->count && labels->items[index].key != label.key)
        index++;
    labels->items[index] = label;
    labels->count += index == labels->count;
}

static void set(struct labels *labels, const char *key, const char *value)
{
    set_string(labels, key, number_of(labels, value));
}

/* With at least `width` digits. snprintf() would take most of the time that a PC's labels do. */
static void set_digits(struct labels *labels, const char *key, const char *prefix, uint64_t value,
                       unsigned base, unsigned width)
{
    char text[24] = {0};
    char *at = text + sizeof(text) - 1;

    for (unsigned digits = 0; value > 0 || digits < width; digits++, value /= base)
        *--at = "0123456789abcdef"[value % base];
    for (size_t i = strlen(prefix); i-- > 0;)
        *--at = prefix[i];
    set_string(labels, key, profile_string(labels->profile, at));
}

static void set_number(struct labels *labels, const char *key, uint64_t value)
{
    set_digits(labels, key, "", value, 10, 1);
}

static void copy_tags(struct labels *labels, const struct tags *tags)
{
    for (size_t i = 0; i < tags->count; i++)
        set(labels, tags->items[i].key, tags->items[i].value);
}

/* Overwriting is not enough: a reserved name must also be absent wherever we do not set it. */
static void clear_reserved(struct labels *labels, struct process_report *report)
{
    uint32_t kept = 0;
    struct error why;

    for (uint32_t i = 0; i < labels->count; i++) {
        const char *key = labels->profile->strings[labels->items[i].key];

        if (!tag_is_reserved(key)) {
            labels->items[kept++] = labels->items[i];
            continue;
        }
        error_format(&why, "the name %s is reserved", key);
        process_report_count(report, COUNTER_TAGS_REJECTED, 1, why.text);
    }
    labels->count = kept;
}

struct labels labels_for_process(struct profile *profile, struct process_report *report)
{
    const struct identity *identity = &report->process->identity;
    struct labels labels = {.profile = profile};

    copy_tags(&labels, &report->process->tags);
    copy_tags(&labels, &report->tags);
    clear_reserved(&labels, report);

    set_number(&labels, LABEL_PID, identity->pid);
    set_number(&labels, LABEL_UID, identity->tenant.uid);
    set(&labels, LABEL_COMM, identity->comm);
    set(&labels, LABEL_HOST, identity->host);
    set(&labels, LABEL_CONTAINER, identity->container);
    set(&labels, LABEL_POD, identity->pod);
    set(&labels, LABEL_TIER, tier_name(report->settings.tier));
    set(&labels, LABEL_TIME, report->settings.trace ? TIME_TRACED : TIME_ESTIMATED);
    if (report->counters[COUNTER_GRAPH_REFUSED] > 0)
        set(&labels, LABEL_GRAPH_REFUSED, "true");
    return labels;
}

void labels_add_row(struct labels *labels, const struct row *row, enum caveat caveat)
{
    set(labels, LABEL_CAVEAT, caveat_name(caveat));
    set(labels, LABEL_SERIALIZED, serialized_names[row->key.serialized]);
    if (row->key.kind == ROW_TRANSFER)
        set(labels, LABEL_MEMORY, memory_kind_name(row->key.reason));
    if (row->key.device == NO_DEVICE)
        set(labels, LABEL_DEVICE, "unknown");
    else
        set_number(labels, LABEL_DEVICE, row->key.device);
}

/* Directories vary by build, bloat the profile and leak the build host's layout. */
static void set_position(struct labels *labels, const char *file_key, const char *line_key,
                         const struct line_position *position)
{
    set(labels, file_key, text_basename(position->file));
    set_number(labels, line_key, position->line);
}

unsigned labels_add_pc(struct labels *labels, const struct pc_facts *facts)
{
    const struct source *source = &facts->source;

    set(labels, LABEL_ATTRIBUTION, attribution_names[facts->attribution]);
    set(labels, LABEL_SOURCE_STATUS, status_names[source->status]);
    set(labels, LABEL_UNTRACED, facts->untraced ? "true" : "");
    set_digits(labels, LABEL_MODULE, "", facts->checksum & UINT64_C(0xffffffffffff), 16, 12);
    set_digits(labels, LABEL_PC, "0x", facts->pc, 16, 1);

    if (source->status == STATUS_RESOLVED) {
        set_position(labels, LABEL_SOURCE_FILE, LABEL_SOURCE_LINE, &source->position);
        set(labels, LABEL_SOURCE_FUNCTION, facts->source_function);
        if (facts->file_id[0])
            set_string(labels, LABEL_SOURCE_FILE_ID,
                       profile_string(labels->profile, facts->file_id));
        if (source->inlined)
            set_position(labels, LABEL_SITE_FILE, LABEL_SITE_LINE, &source->site);
        if (source->inlined && facts->site_id[0])
            set_string(labels, LABEL_SITE_FILE_ID, profile_string(labels->profile, facts->site_id));
    }
    return (unsigned)(facts->attribution == ATTRIBUTION_UNDECIDED) +
           (unsigned)(source->status == STATUS_UNDECIDED);
}

struct profile_label labels_stall(struct labels *labels, const char *stall)
{
    uint32_t key = number_of(labels, LABEL_STALL);

    return (struct profile_label){stall[0] ? key : 0, number_of(labels, stall)};
}
