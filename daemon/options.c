#include "daemon/options.h"

#include "daemon/config/keys.h"
#include "daemon/config/read.h"
#include "protocol/base/arguments.h"
#include "protocol/wire/socket.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

static const char help[] =
    "Usage: pcsampd [OPTION]...\n"
    "Collects GPU profiles from jobs that have loaded libpcsamp.so, and serves them to\n"
    "pcsampctl. It stays in the foreground.\n"
    "\n"
    "      --socket PATH        where to listen (default: $" ENV_SOCKET ", or\n"
    "                           " PROTOCOL_DEFAULT_SOCKET ")\n"
    "      --producer-socket PATH\n"
    "                           a second socket, for jobs only, to mount into containers\n"
    "      --state-dir DIR      keep captures and their data there, across restarts\n"
    "      --config FILE        read settings from it, and again on SIGHUP\n"
    "      --check-config       only check the settings\n"
    "      --forbid-serialized  refuse the serialized tier, even if it is acknowledged\n"
    "      --lease-time TIME    a turn at a GPU's sampler that several want (default: 30s)\n"
    "      --max-history SIZE   memory for collected data (default: 1G)\n"
    "      --max-cubins SIZE    memory for cubins' line tables (default: 512M)\n"
    "      --owner-fd FD        serve one pcsampctl run; see pcsampd(8)\n"
    "  -h, --help               print this help\n"
    "  -V, --version            print the version\n";

enum {
    OPTION_SOCKET = 256,
    OPTION_PRODUCER_SOCKET,
    OPTION_STATE_DIR,
    OPTION_CONFIG,
    OPTION_CHECK_CONFIG,
    OPTION_FORBID_SERIALIZED,
    OPTION_LEASE_TIME, /* the three overrides */
    OPTION_MAX_HISTORY,
    OPTION_MAX_CUBINS,
    OPTION_OWNER_FD,
};

static const struct option known[] = {
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"producer-socket", required_argument, NULL, OPTION_PRODUCER_SOCKET},
    {"state-dir", required_argument, NULL, OPTION_STATE_DIR},
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"check-config", no_argument, NULL, OPTION_CHECK_CONFIG},
    {"forbid-serialized", no_argument, NULL, OPTION_FORBID_SERIALIZED},
    {"lease-time", required_argument, NULL, OPTION_LEASE_TIME},
    {"max-history", required_argument, NULL, OPTION_MAX_HISTORY},
    {"max-cubins", required_argument, NULL, OPTION_MAX_CUBINS},
    {"owner-fd", required_argument, NULL, OPTION_OWNER_FD},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static const char *const override_flags[OVERRIDES] = {"--lease-time", "--max-history",
                                                      "--max-cubins"};

static int apply(struct options *options, int option, struct error *error)
{
    uint64_t number;

    switch (option) {
    case OPTION_SOCKET:
        return arguments_path("--socket", options->socket, sizeof(options->socket), error);
    case OPTION_PRODUCER_SOCKET:
        options->server.producers.path = options->producer_socket;
        return arguments_path("--producer-socket", options->producer_socket, PATH_MAX, error);
    case OPTION_STATE_DIR:
        options->server.state_dir = options->state_dir;
        return arguments_path("--state-dir", options->state_dir, PATH_MAX, error);
    case OPTION_CONFIG:
        return arguments_path("--config", options->config, PATH_MAX, error);
    case OPTION_CHECK_CONFIG:
        options->check_config = true;
        return 0;
    case OPTION_FORBID_SERIALIZED:
        options->forbid_serialized = true;
        return 0;
    case OPTION_LEASE_TIME:
    case OPTION_MAX_HISTORY:
    case OPTION_MAX_CUBINS:
        options->overrides[option - OPTION_LEASE_TIME] = optarg;
        return 0;
    case OPTION_OWNER_FD:
        if (arguments_number("--owner-fd", 0, INT_MAX, &number, error) < 0)
            return -EINVAL;
        options->owner_fd = (int)number;
        options->server.succeeds_another = false;
        options->server.main.mode = 0600;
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
        .server = {.main = {"--socket", options->socket, .fd = -1, .mode = 0666},
                   .producers = {"--producer-socket", .fd = -1, .mode = 0666},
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

int options_configure(const struct options *options, struct config *config, struct error *error)
{
    config_init(config);
    if (options->config[0] && config_read_file(config, options->config, error) < 0)
        return -EINVAL;
    for (size_t i = 0; i < OVERRIDES; i++) {
        const struct key *key = key_named(override_flags[i]);

        if (options->overrides[i] &&
            key->set(key, config, override_flags[i], options->overrides[i], error) < 0)
            return -EINVAL;
    }
    config->policy.forbidden[TIER_SERIALIZED] |= options->forbid_serialized;
    return config_check(config, options->config, error);
}
