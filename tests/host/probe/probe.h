/* What the tests call through ctypes, besides the modules' own functions. */
#ifndef PCSAMP_TESTS_PROBE_H
#define PCSAMP_TESTS_PROBE_H

#include "inject/stack/native/native.h"
#include "inject/stack/python/python.h"

struct probe_frame {
    uint64_t key;
    uint64_t walked,
        renewed; /* the whole stack's fingerprint, before and after its keys were set */
    struct python_place place;
    char module[32], optimizer[32]; /* the class, if the frame stands for such a call */
};

extern struct python probe_python;

#pragma GCC visibility push(default)

int probe_find(struct error *why);
/* The number of frames, negated if some were left out. */
long probe_frames(struct probe_frame *out, size_t max);
/* As at a launch whose fingerprint is known: no keys are set. */
void probe_walk(void);
int probe_may_hold_gil(void);
bool probe_has_innermost(void);
/* The number of frames that a thread unknown to Python has. */
long probe_foreign_thread(void);
/* Never returns: walks whenever probe_ask says so or, if `restless`, all the time. */
void probe_park(int restless);
/* Prints how many frames the parked thread and the calling one have. */
void probe_ask(void);
void probe_ask_at_exit(void);
/* Walks, and stalls at that check of finalization until the exit. It then prints what it found. */
void probe_stall(int check);
void probe_await_stall(void);

/* A thread of its own writes a line for each snapshot of the thread that last called the first. */
void probe_watch_me(void);
void probe_snapshots_begin(const char *path, long count);
long probe_snapshots_left(void);
/* Waits for them, and returns the CPU time that they took, in nanoseconds. */
long probe_snapshots_end(void);

int probe_prepare(void);
/* The number of addresses, negated if some were left out. */
long probe_addresses(uintptr_t *addresses, size_t max, uintptr_t start, uintptr_t end);
/* Stores its own stack, for probe_recorded. */
void probe_record(void);
long probe_recorded(uintptr_t *addresses);
bool probe_describe(uintptr_t address, struct native_place *place);
void probe_release(void);
uint64_t probe_unloads(void);
bool probe_range(const void *address, uintptr_t *start, uintptr_t *end);
/* Lets that many allocations succeed and fails the next; a negative count fails none. */
void probe_fail_after(long count);
long probe_allocated_bytes(void);

/* Each returns nanoseconds a round. */
double probe_time_python(size_t depth, unsigned rounds);
double probe_time_native(size_t depth, unsigned rounds);

#pragma GCC visibility pop

#endif
