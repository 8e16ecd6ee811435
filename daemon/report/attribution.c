#include "daemon/report/attribution.h"

#include "daemon/report/source.h"

struct devices {
    bool several;
    uint16_t only; /* or NO_DEVICE */
};

static struct devices devices_in(const struct row_list *list)
{
    struct devices devices = {.only = NO_DEVICE};

    for (size_t i = 0; i < list->count; i++) {
        uint16_t device = list->rows[i].key.device;

        if (device != NO_DEVICE && devices.only != NO_DEVICE && device != devices.only)
            return (struct devices){.several = true, .only = NO_DEVICE};
        if (device != NO_DEVICE)
            devices.only = device;
    }
    return devices;
}

static void place_samples(const struct share *share, struct row_list *list, uint16_t only_device)
{
    for (struct row *row = list->rows; row < list->rows + list->count; row++) {
        if (!row_has_pc(row) || row->key.exact)
            continue;
        if (row->key.device == NO_DEVICE)
            row->key.device = only_device;
        /* Any kernel may have called it, and the sample does not say which. */
        if (source_symbol_kind(share, &share->defined.functions[row->key.function]) ==
            LINE_SYMBOL_DEVICE_FUNCTION)
            row->key.kernel = NO_ID;
    }
}

/* Every SM is sampled once a period, so the count measures how long SMs were occupied. */
static uint64_t estimate_time(const struct share *share, const struct row *row)
{
    const struct sampler *sampler = share->defined.samplers[row->key.sampler];
    uint64_t cycles_per_ms = (uint64_t)sampler->clock_khz * sampler->sm_count;
    unsigned __int128 cycles = (unsigned __int128)row->values[VALUE_SAMPLES]
                               << sampler->period_log2;

    return cycles_per_ms ? (uint64_t)(cycles * 1000000 / cycles_per_ms) : 0;
}

/* Splits the group's time over its samples, and tells how they were joined. */
static enum attribution join_group(struct row *group, size_t count, bool several_devices)
{
    struct row *time = row_has_pc(&group[count - 1]) ? NULL : &group[count - 1];

    if (group->key.exact)
        return ATTRIBUTION_EXACT;
    if (group->key.device == NO_DEVICE && several_devices && group->key.kernel != NO_ID)
        return ATTRIBUTION_KERNEL_MULTIDEVICE;
    if (!time)
        return ATTRIBUTION_KERNEL_AMBIGUOUS;
    if (rows_split_time(group, count - 1, time->values[VALUE_NANOSECONDS]))
        time->values[VALUE_NANOSECONDS] = 0;
    return time->values[VALUE_EXECUTIONS] == 1 ? ATTRIBUTION_KERNEL : ATTRIBUTION_KERNEL_AMBIGUOUS;
}

void attribute_share(const struct share *share, attribution_visitor *visit, void *argument)
{
    struct row_list list = {0};

    for (size_t i = 0; i < share->slice_count; i++)
        row_list_append(&list, share->slices[i]->rows.rows, share->slices[i]->rows.count);
    if (list.count == 0)
        return;
    struct devices devices = devices_in(&list);
    place_samples(share, &list, devices.only);
    row_list_coalesce(&list);

    for (size_t first = 0, end = 0; first < list.count; first = end) {
        while (end < list.count && rows_share_time(&list.rows[first], &list.rows[end]))
            end++;
        enum attribution attribution = join_group(&list.rows[first], end - first, devices.several);

        for (struct row *row = &list.rows[first]; row < &list.rows[end]; row++) {
            if (!share->settings.trace && row_has_pc(row))
                row->values[VALUE_NANOSECONDS] = estimate_time(share, row);
            visit(argument, row, row_has_pc(row) ? attribution : ATTRIBUTION_UNDECIDED);
        }
    }
    row_list_release(&list);
}
