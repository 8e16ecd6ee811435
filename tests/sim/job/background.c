#include "tests/sim/job/background.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/stream.h"
#include "tests/sim/driver/util.h"
#include "tests/sim/job/script.h"

struct task {
    pthread_t thread;
    struct script script;
    char *command;
    struct task *next;
};

static struct task *tasks;
static atomic_bool joining;

static void need_main_thread(void)
{
    if (gettid() != getpid())
        sim_misuse("a thread cannot start or join threads");
}

static void *run_task(void *argument)
{
    struct task *task = argument;

    script_run(&task->script, task->command);
    sim_capture_change(task->script.context, sim_stream_number(CU_STREAM_PER_THREAD), false);
    return NULL;
}

void background_start(CUcontext context, const char *command)
{
    struct task *task = sim_allocate(sizeof(*task));

    need_main_thread();
    task->script.context = context;
    task->command = sim_copy(command, strlen(command));
    task->next = tasks;
    tasks = task;
    if (pthread_create(&task->thread, NULL, run_task, task) != 0)
        sim_misuse("cannot start a thread");
}

void background_join(void)
{
    need_main_thread();
    joining = true;
    while (tasks) {
        struct task *task = tasks;

        pthread_join(task->thread, NULL);
        tasks = task->next;
        free(task->command);
        free(task);
    }
    joining = false;
}

bool background_joining(void)
{
    return joining;
}
