#include "client/commands/commands.h"
#include "protocol/base/arguments.h"
#include "protocol/base/memory.h"
#include "protocol/protocol.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct command {
    const char *name;
    const char *operands;
    size_t least, most;
    unsigned groups;
    int (*run)(struct options *options);
    const char *help;
} commands[] = {
    {"run", "[--] COMMAND [ARGUMENT]...", 1, SIZE_MAX,
     TAKES_CAPTURE | TAKES_NAME | TAKES_OUTPUT | TAKES_CAP | TAKES_RECORD | TAKES_DELAY |
         TAKES_LAYOUT | TAKES_COMMAND,
     command_run, "Profile a command and its children; needs no running daemon"},
    {"start", "", 0, 0, TAKES_CAPTURE | TAKES_NAME | TAKES_SELECTOR, command_start,
     "Capture injected jobs, both running and yet to start"},
    {"stop", "[NAME]", 0, 1, 0, command_stop, "End a capture; its data stays in the daemon"},
    {"dump", "[NAME]", 0, 1, TAKES_OUTPUT | TAKES_CAP | TAKES_LAYOUT | TAKES_SPAN, command_dump,
     "Write a capture's profile (-o - for standard output)"},
    {"health", "[NAME]", 0, 1, TAKES_JSON | TAKES_CHECK | TAKES_CAP | TAKES_SPAN, command_health,
     "Report what a capture received, and what it lost"},
    {"status", "", 0, 0, TAKES_JSON, command_status, "List the daemon's captures and processes"},
    {"top", "[FILE]", 0, 1, TAKES_VIEW | TAKES_SUBJECT | TAKES_SPAN | TAKES_TABLE | TAKES_TOP,
     command_top, "Rank a profile's kernels, lines, stall reasons or host code by GPU time"},
    {"annotate", "[FILE]", 0, 1, TAKES_VIEW | TAKES_SUBJECT | TAKES_SPAN | TAKES_SOURCES,
     command_annotate, "Show kernels' source, with time and stall reasons by line"},
    {"html", "[FILE]", 0, 1, TAKES_VIEW | TAKES_SUBJECT | TAKES_SPAN | TAKES_SOURCES, command_html,
     "Write one offline page: flame graph, kernels, source and health"},
    {"folded", "[FILE]", 0, 1, TAKES_VIEW | TAKES_SUBJECT | TAKES_SPAN | TAKES_VALUE,
     command_folded, "Print stacks for flame graph tools"},
    {"diff", "OLD NEW", 2, 2, TAKES_VIEW | TAKES_TABLE | TAKES_DIFF, command_diff,
     "Show what grew and shrank between two profiles"},
    {"env", "", 0, 0, 0, command_env, "Print the variables that inject the library into a job"},
    {"doctor", "", 0, 0, 0, command_doctor,
     "Check the driver, permissions, CUPTI, the library and the socket"},
    {"replay", "FILE", 1, 1, TAKES_NAME | TAKES_OUTPUT | TAKES_CAP | TAKES_LAYOUT, command_replay,
     "Play a recording from run --record into the daemon"},
    {"cubin", "add FILE", 2, 2, 0, command_cubin, "Supply a cubin that held samples lack"},
};

static int print_help(const struct command *command)
{
    if (command) {
        printf("Usage: pcsampctl %s [OPTION]... %s\n%s.\n\n", command->name, command->operands,
               command->help);
    } else {
        printf("Usage: pcsampctl [--socket PATH] COMMAND [OPTION]...\n"
               "Profiles CUDA jobs by kernel, source line and stall reason.\n\n"
               "  pcsampctl run -t continuous -o gpu.pb.gz -- python train.py\n\nCommands:\n");
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            printf("  %-10s%s\n", commands[i].name, commands[i].help);
        printf("\nOptions (pcsampctl COMMAND --help lists each command's own):\n");
    }
    options_print_help(command ? command->groups : 0);
    return STATUS_DONE;
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!strcmp(commands[i].name, name))
            return &commands[i];
    }
    return NULL;
}

static int dispatch(struct options *options, int argc, char **argv)
{
    const struct command *command = NULL;
    struct error error;

    if (options_parse(options, TAKES_COMMAND, argc, argv, &error) < 0)
        return complain(STATUS_REFUSED, "%s", error.text);
    if (options->operand_count > 0) {
        command = find_command(options->operands[0]);
        if (!command)
            return complain(STATUS_REFUSED, "there is no command \"%s\"; see --help",
                            options->operands[0]);
        if (options_parse(options, command->groups, (int)options->operand_count, options->operands,
                          &error) < 0)
            return complain(STATUS_REFUSED, "%s: %s", command->name, error.text);
    }
    if (options->help)
        return print_help(command);
    if (options->version)
        return puts("pcsampctl " PCSAMP_VERSION) < 0;
    if (!command)
        return complain(STATUS_REFUSED, "name a command, such as run; see --help");
    if (options->operand_count < command->least || options->operand_count > command->most)
        return complain(STATUS_REFUSED, "usage: pcsampctl %s [OPTION]... %s", command->name,
                        command->operands);
    return command->run(options);
}

int main(int argc, char **argv)
{
    struct options options;

    options_init(&options);
    int status = dispatch(&options, argc, argv);
    options_release(&options);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_DONE)
        return complain(STATUS_FAILED, "cannot write to standard output: %s", strerror(errno));
    return status;
}
