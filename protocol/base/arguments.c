#include "protocol/base/arguments.h"

#include "protocol/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int arguments_next(int argc, char **argv, const char *letters, const struct option *known,
                   struct error *error)
{
    int option = getopt_long(argc, argv, letters, known, NULL);

    if (option == ':')
        error_format(error, "%s needs a value; see --help", argv[optind - 1]);
    else if (option == '?' && optopt > 0 && optopt < 128 && strncmp(argv[optind - 1], "--", 2) != 0)
        error_format(error, "there is no option -%c here; see --help", optopt);
    else if (option == '?')
        error_format(error, "there is no option %s here; see --help", argv[optind - 1]);
    return option == ':' ? '?' : option;
}

int arguments_number(const char *flag, uint64_t min, uint64_t max, uint64_t *number,
                     struct error *error)
{
    if (span_number(span_of(optarg), min, max, number))
        return 0;
    return error_set(error, -EINVAL, "%s takes a number from %ju to %ju, not \"%s\"", flag,
                     (uintmax_t)min, (uintmax_t)max, optarg);
}

int arguments_path(const char *flag, char *path, size_t capacity, struct error *error)
{
    struct span value = span_tidy(span_of(optarg));

    if (value.size == 0 || value.size >= capacity)
        return error_set(error, -EINVAL, "%s takes a path of 1 to %zu bytes", flag, capacity - 1);
    span_copy(value, path, capacity);
    return 0;
}

int complain(int status, const char *format, ...)
{
    char text[4096];
    char shown[sizeof(text)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name,
            text_escape_into(shown, sizeof(shown), span_of(text)));
    return status;
}
