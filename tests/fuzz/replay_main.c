/* Stands in for libFuzzer's main(): runs a target on each seed in a folder, and reports as TAP. */
#include "tests/fuzz/fuzz.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REFUSED_PREFIX "bad-"

static int is_seed(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void replay(int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);

    REQUIRE(fd >= 0);

    struct buffer seed = fuzz_read(fd);
    bool named_bad = strncmp(name, REFUSED_PREFIX, strlen(REFUSED_PREFIX)) == 0;
    bool refused = !fuzz_decode(seed.data, seed.size);
    REQUIRE(refused == named_bad);
    buffer_release(&seed);
    close(fd);
}

/* In a process of its own, so that a crash or a leak is laid to its seed. */
static bool passes(int folder, const char *name)
{
    int status;

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        replay(folder, name);
        exit(EXIT_SUCCESS);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
    static struct dirent **seeds; /* where LeakSanitizer finds it in a child, too */
    int count = argc == 2 ? scandir(argv[1], &seeds, is_seed, alphasort) : 0;
    int status = EXIT_SUCCESS;

    if (count <= 0) {
        puts("Bail out! Name one folder that holds seeds.");
        return EXIT_FAILURE;
    }

    int folder = open(argv[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    printf("1..%d\n", count);
    for (int i = 0; i < count; i++) {
        bool passed = passes(folder, seeds[i]->d_name);

        printf("%s %d - %s\n", passed ? "ok" : "not ok", i + 1, seeds[i]->d_name);
        status = passed ? status : EXIT_FAILURE;
    }
    for (int i = 0; i < count; i++)
        free(seeds[i]);
    free(seeds);
    close(folder);
    return status;
}
