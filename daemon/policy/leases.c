#include "daemon/policy/leases.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

static const int64_t DEPARTURE_MAX = 5 * SECOND;
static const int64_t DEPARTURE_POLL = 50 * MILLISECOND;
/* A holder that has given the lease back asks again within this. */
static const int64_t CONTENTION_BREAK_MAX = SECOND;

enum {
    FIRST_TURNS_PER_TERM = 30
};

static struct claim *claim_of(const struct lease *lease, const struct process *process)
{
    struct claim *claim;

    DL_SEARCH_SCALAR(lease->claims, claim, process, process);
    return claim;
}

static struct tenant tenant_of(const struct claim *claim)
{
    return claim->process->identity.tenant;
}

/* Tenants take turns first, so that none gets more by having more processes. */
static bool is_more_owed(const struct lease *lease, const struct claim *a, const struct claim *b)
{
    uint64_t turn_a = ledger_get(&lease->last_turns, tenant_of(a));
    uint64_t turn_b = ledger_get(&lease->last_turns, tenant_of(b));

    return turn_a != turn_b ? turn_a < turn_b : a->last_turn < b->last_turn;
}

/* Whether another tenant's process waits. */
static bool has_rival(const struct lease *lease, const struct claim *own)
{
    const struct claim *claim;

    DL_FOREACH (lease->claims, claim) {
        if (claim->wanted && !tenant_equals(tenant_of(claim), tenant_of(own)))
            return true;
    }
    return false;
}

/* Of those that want it, the one whose last turn is longest ago; or NULL. */
static struct claim *most_owed(const struct lease *lease, const struct claim *except)
{
    struct claim *owed = NULL;
    struct claim *claim;

    DL_FOREACH (lease->claims, claim) {
        if (claim->wanted && claim != except && (!owed || is_more_owed(lease, claim, owed)))
            owed = claim;
    }
    return owed;
}

static void note_contention(struct lease *lease, int64_t now)
{
    const struct claim *first = most_owed(lease, NULL);

    if (!first || !most_owed(lease, first)) {
        lease->contended_until = MIN(lease->contended_until, now);
        return;
    }
    if (lease->contended_until < now - CONTENTION_BREAK_MAX)
        lease->contended_since = now;
    lease->contended_until = INT64_MAX;
}

/* A short capture needs short turns, but each handover pauses a job. So turns grow over time. */
static int64_t turn_length(const struct leases *leases, const struct lease *lease, int64_t now)
{
    int64_t shared =
        lease->contended_until < now - CONTENTION_BREAK_MAX ? 0 : now - lease->contended_since;

    return MIN(leases->term, MAX(shared / 2, MAX(SECOND, leases->term / FIRST_TURNS_PER_TERM)));
}

static void begin_turn(const struct leases *leases, struct lease *lease, struct claim *claim,
                       int64_t now)
{
    lease->turn = claim;
    lease->turn_end = now + turn_length(leases, lease, now);
    claim->last_turn = now;
    ledger_subtract(&lease->last_turns, tenant_of(claim), UINT64_MAX);
    ledger_add(&lease->last_turns, tenant_of(claim), (uint64_t)now);
}

static void grant(const struct leases *leases, struct lease *lease, struct claim *claim,
                  int64_t now)
{
    /* A turn counts from the handover, however long the last holder took. */
    if (!lease->turn || lease->revoked || (now >= lease->turn_end && most_owed(lease, claim)))
        begin_turn(leases, lease, claim, now);
    lease->holder = claim;
    lease->held_since = now;
    lease->revoked = false;
    lease->forfeit_at = 0;
    claim->process->history.counters[COUNTER_LEASE_TURNS]++;
}

const char *claim_shown(const struct claim *claim, struct caller caller)
{
    return caller_reaches(caller, tenant_of(claim).uid) ? claim->process->identity.shown
                                                        : "another user's process";
}

static void set_told(const struct lease *lease, struct claim *claim, enum lease_answer answer)
{
    struct process *process = claim->process;
    bool waits = answer == ANSWER_DENIED && claim != lease->holder;

    process->leases_waiting += (unsigned)waits - (unsigned)claim->waiting;
    claim->waiting = waits;
    claim->told = answer;
    if (!waits)
        return;
    char *detail = lease->holder
                       ? must_asprintf("%s holds it",
                                       claim_shown(lease->holder,
                                                   (struct caller){.uid = tenant_of(claim).uid}))
                       : NULL;
    process_note(process, COUNTER_LEASE_WAITS, NULL);
    process_explain(process, COUNTER_LEASE_DENIED, detail);
    free(detail);
}

static void withdraw(struct lease *lease, struct claim *claim)
{
    claim->wanted = false;
    set_told(lease, claim, ANSWER_NONE);
    if (lease->holder == claim)
        lease->holder = NULL;
}

static enum lease_answer answer_for(const struct lease *lease, const struct claim *claim)
{
    if (claim != lease->holder)
        return lease->holder ? ANSWER_DENIED : claim->told;
    if (lease->revoked)
        return ANSWER_DENIED;
    return most_owed(lease, claim) ? ANSWER_CONTENDED : ANSWER_GRANTED;
}

static void tell_changes(const struct leases *leases, struct lease *lease)
{
    struct claim *claim;

    DL_FOREACH (lease->claims, claim) {
        enum lease_answer answer = answer_for(lease, claim);

        if (!claim->wanted || answer == claim->told)
            continue;
        set_told(lease, claim, answer);
        leases->tell(claim->process, claim->question, answer);
    }
}

static void forget_departed(struct lease *lease)
{
    if (lease->departed)
        process_drop(lease->departed);
    lease->departed = NULL;
}

/* A holder that keeps another tenant waiting for two more terms loses the lease. */
static int64_t enforce_return(const struct leases *leases, struct lease *lease, int64_t now)
{
    struct claim *holder = lease->holder;

    if (!holder || !lease->revoked || !has_rival(lease, holder)) {
        lease->forfeit_at = 0;
        return INT64_MAX;
    }
    if (!lease->forfeit_at)
        lease->forfeit_at = now + 2 * leases->term;
    if (now < lease->forfeit_at)
        return lease->forfeit_at;
    withdraw(lease, holder);
    return now;
}

static int64_t settle(const struct leases *leases, struct lease *lease, int64_t now)
{
    bool turn_lasts =
        lease->turn && lease->turn->wanted && (lease->revoked || now < lease->turn_end);
    struct claim *next = turn_lasts ? lease->turn : most_owed(lease, NULL);
    int64_t again = INT64_MAX;

    note_contention(lease, now);
    if (lease->departed && (lease->holder || now >= lease->departed_until ||
                            leases->is_gone(&lease->departed->identity)))
        forget_departed(lease);
    if (lease->departed)
        again = now + DEPARTURE_POLL;
    else if (!lease->holder && next && now < leases->first_grant)
        again = leases->first_grant;
    else if (!lease->holder && next)
        grant(leases, lease, next, now);

    if (lease->holder && !lease->revoked && most_owed(lease, lease->holder)) {
        if (!lease->turn || !lease->turn->wanted || now >= lease->turn_end)
            begin_turn(leases, lease, most_owed(lease, NULL), now);
        lease->revoked = lease->turn != lease->holder;
        again = lease->revoked ? INT64_MAX : lease->turn_end;
    }
    tell_changes(leases, lease);

    int64_t forfeit = enforce_return(leases, lease, now);
    return MIN(forfeit, again);
}

int64_t leases_settle(struct leases *leases, int64_t now)
{
    int64_t earliest = INT64_MAX;
    struct lease *lease;
    struct lease *next;

    DL_FOREACH_SAFE (leases->list, lease, next) {
        int64_t again = settle(leases, lease, now);

        earliest = again < earliest ? again : earliest;
        if (!lease->claims && !lease->departed) {
            DL_DELETE(leases->list, lease);
            ledger_subtract(&leases->named, lease->named_by, 1);
            ledger_release(&lease->last_turns);
            free(lease);
        }
    }
    return earliest;
}

/* NULL if it is new, and the tenant has named too many GPUs. */
static struct lease *get_lease(struct leases *leases, const uint8_t *uuid, struct tenant tenant)
{
    struct lease *lease;

    DL_FOREACH (leases->list, lease) {
        if (!memcmp(lease->uuid, uuid, GPU_UUID_SIZE))
            return lease;
    }
    if (ledger_get(&leases->named, tenant) == LIMIT_LEASES)
        return NULL;
    ledger_add(&leases->named, tenant, 1);
    lease = must_calloc(1, sizeof(*lease));
    lease->named_by = tenant;
    memcpy(lease->uuid, uuid, GPU_UUID_SIZE);
    DL_APPEND(leases->list, lease);
    return lease;
}

void leases_request(struct leases *leases, const uint8_t uuid[static GPU_UUID_SIZE],
                    struct process *process, uint64_t question, bool holds, int64_t now)
{
    struct lease *lease = get_lease(leases, uuid, process->identity.tenant);
    struct claim *claim = lease ? claim_of(lease, process) : NULL;

    if (!lease || (!claim && process->lease_claims == LIMIT_LEASES)) {
        leases->tell(process, question, ANSWER_DENIED);
        return;
    }
    if (!claim) {
        claim = must_calloc(1, sizeof(*claim));
        claim->process = process;
        process->lease_claims++;
        DL_APPEND(lease->claims, claim);
    }
    claim->question = question;
    claim->wanted = true;
    set_told(lease, claim, ANSWER_NONE);
    /*
     * A claim to hold it already cannot be checked, so it beats other tenants only after a restart.
     */
    if (holds && !lease->holder && (now < leases->first_grant || !has_rival(lease, claim)))
        grant(leases, lease, claim, now);
}

void leases_return(struct leases *leases, const uint8_t uuid[static GPU_UUID_SIZE],
                   const struct process *process)
{
    struct lease *lease;

    DL_FOREACH (leases->list, lease) {
        struct claim *claim = claim_of(lease, process);

        if (claim && !memcmp(lease->uuid, uuid, GPU_UUID_SIZE))
            withdraw(lease, claim);
    }
}

void leases_forget(struct leases *leases, struct process *process, int64_t now)
{
    struct lease *lease;

    DL_FOREACH (leases->list, lease) {
        struct claim *claim = claim_of(lease, process);

        if (!claim)
            continue;
        if (lease->holder == claim) {
            forget_departed(lease);
            lease->departed = process_hold(process);
            lease->departed_until = now + DEPARTURE_MAX;
        }
        if (lease->turn == claim)
            lease->turn = NULL;
        withdraw(lease, claim);
        DL_DELETE(lease->claims, claim);
        free(claim);
    }
}

void leases_release(struct leases *leases)
{
    struct lease *lease;

    DL_FOREACH (leases->list, lease)
        forget_departed(lease);
    leases_settle(leases, 0);
    ledger_release(&leases->named);
}
