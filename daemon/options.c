#include "daemon/options.h"

#include "protocol/base/arguments.h"
#include "protocol/base/duration.h"
#include "protocol/wire/socket.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: pcsampd [OPTION]...\n"
    "Collects GPU profiles from jobs that have loaded libpcsamp.so, and serves them to\n"
    "pcsampctl. It stays in the foreground.\n"
    "\n"
    "      --socket PATH        where to listen (default: $" ENV_SOCKET ", or\n"
    "                           " PROTOCOL_DEFAULT_SOCKET ")\n"
    "      --forbid-serialized  refuse the serialized tier, even if it is acknowledged\n"
    "      --lease-time TIME    a turn at a GPU's sampler that several want (default: 30s)\n"
    "      --max-history SIZE   memory for collected data (default: 1G)\n"
    "      --max-cubins SIZE    memory for cubins' line tables (default: 512M)\n"
    "      --owner-fd FD        serve one pcsampctl run; see pcsampd(8)\n"
    "  -h, --help               print this help\n"
    "  -V, --version            print the version\n";

enum {
    OPTION_SOCKET = 256,
    OPTION_FORBID_SERIALIZED,
    OPTION_LEASE_TIME,
    OPTION_MAX_HISTORY,
    OPTION_MAX_CUBINS,
    OPTION_OWNER_FD,
};

static const struct option known[] = {
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"forbid-serialized", no_argument, NULL, OPTION_FORBID_SERIALIZED},
    {"lease-time", required_argument, NULL, OPTION_LEASE_TIME},
    {"max-history", required_argument, NULL, OPTION_MAX_HISTORY},
    {"max-cubins", required_argument, NULL, OPTION_MAX_CUBINS},
    {"owner-fd", required_argument, NULL, OPTION_OWNER_FD},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

/* Takes 512, 64k, 64 MB, 1GiB and their like. */
static int parse_size(const char *flag, size_t *size, struct error *error)
{
    static const char units[] = "KMG";
    struct span digits = span_tidy(span_of(optarg));
    unsigned shift = 0;
    uint64_t number;

    if (digits.size > 0 && toupper((unsigned char)digits.data[digits.size - 1]) == 'B')
        digits.size -=
            digits.size > 1 && tolower((unsigned char)digits.data[digits.size - 2]) == 'i' ? 2 : 1;
    const char *unit =
        digits.size ? strchr(units, toupper((unsigned char)digits.data[digits.size - 1])) : NULL;
    if (unit) {
        shift = 10 * (unsigned)(unit - units + 1);
        digits.size--;
    }
    if (!span_number(digits, 0, SIZE_MAX >> shift, &number))
        return error_set(error, -EINVAL, "%s takes a whole size such as 512M or 2G, not \"%s\"",
                         flag, optarg);
    *size = number << shift;
    return 0;
}

static int apply(struct options *options, int option, struct error *error)
{
    uint64_t number;

    switch (option) {
    case OPTION_SOCKET:
        return arguments_path("--socket", options->socket, sizeof(options->socket), error);
    case OPTION_FORBID_SERIALIZED:
        options->server.policy.serialized_forbidden = true;
        return 0;
    case OPTION_LEASE_TIME:
        if (!duration_parse(span_of(optarg), &options->server.lease_ms) ||
            options->server.lease_ms < 500)
            return error_set(error, -EINVAL,
                             "--lease-time takes a time of at least 500ms, such as 30s, not \"%s\"",
                             optarg);
        return 0;
    case OPTION_MAX_HISTORY:
        return parse_size("--max-history", &options->server.history_bytes_most, error);
    case OPTION_MAX_CUBINS:
        return parse_size("--max-cubins", &options->server.cubin_bytes_most, error);
    case OPTION_OWNER_FD:
        if (arguments_number("--owner-fd", 0, INT_MAX, &number, error) < 0)
            return -EINVAL;
        options->owner_fd = (int)number;
        options->server.succeeds_another = false;
        return 0;
    default:
        return -EINVAL;
    }
}

int options_parse(struct options *options, int argc, char **argv)
{
    struct error error;
    int option;

    *options = (struct options){
        .server = {.socket = options->socket,
                   .history_bytes_most = 1 << 30,
                   .cubin_bytes_most = 512 << 20,
                   .lease_ms = 30000,
                   .succeeds_another = true},
        .owner_fd = -1,
    };
    socket_path_from_environment(options->socket, sizeof(options->socket));
    while ((option = arguments_next(argc, argv, "+:hV", known, &error)) != -1) {
        if (option == 'h' || option == 'V') {
            fputs(option == 'h' ? help : "pcsampd " PCSAMP_VERSION "\n", stdout);
            return STATUS_DONE;
        }
        if (apply(options, option, &error) < 0)
            return complain(STATUS_REFUSED, "%s", error.text);
    }
    if (optind < argc)
        return complain(STATUS_REFUSED, "unexpected argument \"%s\"; see --help", argv[optind]);
    return -1;
}
