#include "client/views/top/members.h"

#include "client/analysis/work.h"
#include "protocol/base/json.h"

#include <inttypes.h>
#include <stdlib.h>

/* A process, or all of a host. */
struct process {
    UT_hash_handle hh;
    double busy, attached; /* summed over its GPUs */
    char key[];
};

struct member {
    UT_hash_handle hh;
    uint64_t time[WORK_COUNT];
    json_t *processes; /* only the keys matter */
    bool has_nameless; /* processes, whose busy time cannot be found */
    const char *host;  /* "" if it has several */
    char key[];
};

struct members {
    const struct profile *profile;
    enum grouping by;
    bool many_jobs;
    bool blurred; /* the fleet layout has folded ranks, or the names of kernels */
    struct member *of[BASIS_COUNT];
    struct process *processes;
};

static bool varies(const struct profile *profile, const char *key)
{
    const char *first =
        profile->sample_count ? profile_label(profile, profile->samples, key) : NULL;

    for (size_t i = 1; i < profile->sample_count; i++) {
        if (profile_label(profile, &profile->samples[i], key) != first)
            return true;
    }
    return false;
}

bool members_span_hosts(const struct profile *profile)
{
    return varies(profile, LABEL_HOST);
}

/* Takes `key`. */
static void add_busy(struct members *members, const json_t *busy, char *key)
{
    size_t size = strlen(key);
    struct process *process;

    HASH_FIND(hh, members->processes, key, size, process);
    if (!process) {
        process = must_calloc(1, sizeof(*process) + size + 1);
        memcpy(process->key, key, size + 1);
        HASH_ADD_KEYPTR(hh, members->processes, process->key, size, process);
    }
    process->busy += (double)json_number(busy, "busy_ns");
    process->attached += (double)json_number(busy, "attached_ns");
    free(key);
}

static void read_busy(struct members *members, const struct facts *facts)
{
    json_t *busy;
    size_t index;

    json_array_foreach (facts->lists[FACT_BUSY], index, busy) {
        const char *host = json_text(busy, "host");

        add_busy(members, busy, must_asprintf("pid %lld, host %s", json_number(busy, "pid"), host));
        add_busy(members, busy, must_asprintf("host %s", host));
    }
}

static void add_sample(struct members *members, const struct profile_sample *sample, enum work work)
{
    const struct profile *profile = members->profile;
    struct member **table = &members->of[basis_number(basis_of(profile, sample))];
    const char *host = profile_label(profile, sample, LABEL_HOST);
    const char *pid = profile_label(profile, sample, LABEL_PID);
    const char *name = members->by == BY_RANK ? profile_label(profile, sample, LABEL_RANK) : host;
    const char *job = members->many_jobs ? profile_label(profile, sample, LABEL_JOB) : NULL;
    bool folded = profile_label(profile, sample, LABEL_FOLDED) != NULL;
    char *key = name ? must_asprintf("%s%s%s", name, job ? " of job " : "", job ? job : "")
                     : must_strdup(folded ? FOLDED_AWAY : "(none)");
    size_t size = strlen(key);
    struct member *member;

    HASH_FIND(hh, *table, key, size, member);
    if (!member) {
        member = must_calloc(1, sizeof(*member) + size + 1);
        member->host = host;
        member->processes = json_object();
        memcpy(member->key, key, size + 1);
        HASH_ADD_KEYPTR(hh, *table, member->key, size, member);
    }
    free(key);
    member->time[work] += sample->values[VALUE_NANOSECONDS];
    member->host = host && host == member->host ? host : "";
    members->blurred |= folded || (sample->depth == 1 && stack_is_folded(profile, sample));
    /* The fleet layout has no pid. */
    if (host && (pid || members->by == BY_NODE)) {
        key = pid ? must_asprintf("pid %s, host %s", pid, host) : must_asprintf("host %s", host);
        if (json_object_set_new_nocheck(member->processes, key, json_true()) < 0)
            memory_exhausted();
        free(key);
    } else {
        member->has_nameless = true;
    }
}

static double collective_share(const struct member *member)
{
    return table_percent(member->time[WORK_COLLECTIVE],
                         member->time[WORK_COLLECTIVE] + member->time[WORK_COMPUTE]);
}

/* Those that take no part in collectives come last. */
static int least_waiting_first(const struct member *a, const struct member *b)
{
    if (!a->time[WORK_COLLECTIVE] != !b->time[WORK_COLLECTIVE])
        return a->time[WORK_COLLECTIVE] ? -1 : 1;
    if (collective_share(a) != collective_share(b))
        return collective_share(a) < collective_share(b) ? -1 : 1;
    if (a->time[WORK_COMPUTE] != b->time[WORK_COMPUTE])
        return a->time[WORK_COMPUTE] > b->time[WORK_COMPUTE] ? -1 : 1;
    return strverscmp(a->key, b->key);
}

static void print_row(FILE *out, const struct members *members, const struct member *member)
{
    char times[WORK_COUNT][24];
    double busy = 0;
    double attached = 0;
    bool whole = !member->has_nameless;
    const char *key;
    json_t *unused;

    json_object_foreach (member->processes, key, unused) {
        const struct process *process;

        HASH_FIND_STR(members->processes, key, process);
        whole = whole && process;
        busy += process ? process->busy : 0;
        attached += process ? process->attached : 0;
    }
    if (whole && attached > 0)
        fprintf(out, "%6.1f%%", 100 * busy / attached);
    else
        fprintf(out, "%7s", "-");
    for (enum work work = 0; work < WORK_COUNT; work++)
        text_duration(times[work], member->time[work]);
    fprintf(out, " %10s %11s %6.1f%% %10s  %s", times[WORK_COMPUTE], times[WORK_COLLECTIVE],
            collective_share(member), times[WORK_TRANSFER], member->key);
    if (members->by == BY_RANK && member->host[0])
        fprintf(out, " on %s", member->host);
    fputc('\n', out);
}

static void print_comparison(FILE *out, const struct member *first, const char *noun)
{
    const struct member *below = first;
    size_t count = 0;

    for (const struct member *member = first; member; member = member->hh.next)
        count += member->time[WORK_COLLECTIVE] > 0;
    if (count < 2)
        return;
    for (size_t i = 0; i < (count - 1) / 2; i++)
        below = below->hh.next;

    const struct member *above = count % 2 ? below : below->hh.next;
    fprintf(out,
            "Least in collectives, as a straggler would be: %s %s, with %.1f%%; the median is "
            "%.1f%%.\n",
            noun, first->key, collective_share(first),
            (collective_share(below) + collective_share(above)) / 2);
}

static void print_table(struct printer *printer, const struct members *members, unsigned number)
{
    const char *noun = members->by == BY_RANK ? "rank" : "host";
    char basis[BASIS_TEXT_SIZE];
    uint64_t count = 0;

    fprintf(printer->out, "\n%s by %s\n%7s %10s %11s %7s %10s  %s\n",
            members->by == BY_RANK ? "Ranks" : "Machines",
            basis_describe(basis_numbered(number), basis), "BUSY", "COMPUTE", "COLLECTIVES",
            "SHARE", "COPIES", members->by == BY_RANK ? "RANK" : "HOST");
    for (const struct member *member = members->of[number]; member; member = member->hh.next) {
        if (count++ < printer->limit)
            print_row(printer->out, members, member);
    }
    if (count > printer->limit)
        fprintf(printer->out, "%" PRIu64 " more (--limit 0 shows all)\n", count - printer->limit);
    if (members->blurred)
        fprintf(printer->out, "The fleet layout has folded some of these, or their kernels; to "
                              "find a straggler, use --layout stacks.\n");
    else
        print_comparison(printer->out, members->of[number], noun);
}

static void destroy_member(struct member *member)
{
    json_decref(member->processes);
    free(member);
}

void members_print(struct printer *printer, const struct input *input, enum grouping by)
{
    const struct profile *profile = input->profile;
    struct members members = {
        .profile = profile, .by = by, .many_jobs = by == BY_RANK && varies(profile, LABEL_JOB)};
    uint8_t *memo = must_calloc(profile->string_count, sizeof(*memo));

    read_busy(&members, &input->facts);
    for (size_t i = 0; i < profile->sample_count; i++)
        add_sample(&members, &profile->samples[i], work_of(profile, &profile->samples[i], memo));
    for (unsigned number = 0; number < BASIS_COUNT; number++) {
        HASH_SORT(members.of[number], least_waiting_first);
        if (members.of[number])
            print_table(printer, &members, number);
        MAP_DESTROY(members.of[number], destroy_member);
    }
    fprintf(printer->out,
            "\nCollectives are told by their kernels' names, and their share is of all kernels' "
            "time. Busy is\nmeasured, as a share of the time attached, over all of each process's "
            "work; streams overlap, so\nthe times may add up to more.\n");
    if (by == BY_RANK && !varies(profile, LABEL_RANK) &&
        !profile_label(profile, profile->samples, LABEL_RANK))
        fprintf(printer->out, "No process has a rank: start the job with torchrun, srun or mpirun, "
                              "or set PCSAMP_TAGS=rank=N.\n");
    MAP_DESTROY(members.processes, free);
    free(memo);
}
