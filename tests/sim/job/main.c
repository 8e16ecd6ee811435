/* sim-job: a CUDA job that does what its arguments, or its standard input, say. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/process.h"
#include "tests/sim/driver/util.h"
#include "tests/sim/job/background.h"
#include "tests/sim/job/script.h"

/* LeakSanitizer asks this. In a forked child, all that other threads held would look leaked. */
int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    return sim_process_forked();
}

static void run_copy(struct script *script, const char *command)
{
    char *copy = sim_copy(command, strcspn(command, "\n"));

    script_run(script, copy);
    free(copy);
}

static void run_input(struct script *script)
{
    char *line = NULL;
    size_t capacity = 0;

    while (getline(&line, &capacity, stdin) >= 0)
        run_copy(script, line);
    free(line);
}

int main(int argc, char **argv)
{
    struct script script = {0};

    if (argc < 2)
        sim_misuse("usage: sim-job COMMAND...   (- reads commands from standard input)");
    sim_process_start();
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* A forked child's exit() would rewind a buffered file under its parent. */
    setvbuf(stdin, NULL, _IONBF, 0);

    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "-") == 0)
            run_input(&script);
        else
            run_copy(&script, argv[i]);
    }
    background_join();
    return 0;
}
