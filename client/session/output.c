#include "client/session/output.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/settings/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t rank(void)
{
    uint64_t number = 0;

    span_number(launcher_rank(), 0, UINT64_MAX, &number);
    return number;
}

char *output_expand(const char *pattern, const char *other_host)
{
    struct buffer path = {0};
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    for (const char *c = pattern; *c; c++) {
        if (c[0] != '%' || !c[1] || !strchr("hpr%", c[1]))
            buffer_append(&path, c, 1);
        else if (*++c == 'h')
            buffer_printf(&path, "%s", other_host ? other_host : host);
        else if (*c == '%')
            buffer_printf(&path, "%%");
        else
            buffer_printf(&path, "%ju", *c == 'p' ? (uintmax_t)getpid() : (uintmax_t)rank());
    }
    return must_buffer_string(&path);
}

static int cannot_write(const char *path, int code, struct error *error)
{
    return error_set(error, -code, "cannot write %s: %s; name another place", path, strerror(code));
}

bool output_is_replaceable(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 &&
           (stat(path, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

/* A file that replaces another gives access to nobody whom the old one kept out. */
static void set_access(int fd, const char *path)
{
    struct stat earlier;
    mode_t mask = umask(0);

    umask(mask);
    if (stat(path, &earlier) < 0)
        fchmod(fd, 0666 & ~mask);
    else if (earlier.st_uid != geteuid())
        fchmod(fd, earlier.st_mode & 0666 & ~mask);
    else
        fchmod(fd, earlier.st_mode & (fchown(fd, (uid_t)-1, earlier.st_gid) == 0 ? 0666 : 0606));
}

static int open_temporary(struct output *output)
{
    const char *name = text_basename(output->path);
    struct stat status;

    if (!name[0] || (stat(output->path, &status) == 0 && S_ISDIR(status.st_mode))) {
        errno = EISDIR;
        return -1;
    }
    if (strlen(name) > NAME_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    char *temporary = must_asprintf("%.*s.pcsamp-XXXXXX", (int)(name - output->path), output->path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0) {
        free(temporary);
        return -1;
    }
    set_access(fd, output->path);
    output->temporary = temporary;
    return fd;
}

int output_open(struct output *output, const char *path, struct error *error)
{
    bool direct = !output_is_replaceable(path);
    char *target = direct ? NULL : realpath(path, NULL);
    int fd;

    *output = (struct output){.path = target ? target : must_strdup(path)};
    if (!direct)
        fd = open_temporary(output);
    else if (strcmp(path, "-") != 0)
        fd = open(path, O_WRONLY | O_CLOEXEC);
    else
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    if (output->file)
        return 0;

    int result = cannot_write(path, errno, error);
    output_abandon(output);
    return result;
}

int output_commit(struct output *output, struct error *error)
{
    int result = 0;

    errno = EIO;
    if (fflush(output->file) != 0 || ferror(output->file) ||
        (output->temporary &&
         (fsync(fileno(output->file)) < 0 || rename(output->temporary, output->path) < 0))) {
        result = cannot_write(output->path, errno, error);
    } else {
        free(output->temporary);
        output->temporary = NULL;
    }
    output_abandon(output);
    return result;
}

void output_abandon(struct output *output)
{
    if (output->file)
        fclose(output->file);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    *output = (struct output){0};
}

int output_probe(const char *path, struct error *error)
{
    struct output output;

    if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
        return error_set(error, -EINVAL,
                         "a profile is binary; redirect standard output, or name a file");
    if (!output_is_replaceable(path))
        return 0;
    int result = output_open(&output, path, error);
    if (result == 0)
        output_abandon(&output);
    return result;
}

int output_write(const char *path, const void *bytes, size_t size, struct error *error)
{
    struct output output;
    int result = output_open(&output, path, error);

    if (result < 0)
        return result;
    if (fwrite(bytes, 1, size, output.file) == size)
        return output_commit(&output, error);
    result = cannot_write(path, errno, error);
    output_abandon(&output);
    return result;
}

bool output_would_replace(const char *output, const char *input)
{
    struct stat a;
    struct stat b;

    return output_is_replaceable(output) && stat(output, &a) == 0 && stat(input, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
