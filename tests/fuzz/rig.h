/* The real daemon, within a fuzz target's own process. */
#ifndef PCSAMP_TESTS_FUZZ_RIG_H
#define PCSAMP_TESTS_FUZZ_RIG_H

#include "daemon/serve/server.h"

struct rig {
    uv_loop_t loop;
    struct server server;
};

/* `listener` is a socket or -1, and `state_dir` may be NULL. Close it whatever the result. */
bool rig_open(struct rig *rig, const char *settings, int listener, const char *state_dir);
/* Lets the loop do all that it can without waiting. */
void rig_turn(struct rig *rig);
/* Requires that each capture gives a profile that can be read, and a status and a health report. */
void rig_report(struct rig *rig);
void rig_close(struct rig *rig);

#endif
