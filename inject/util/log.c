#include "inject/util/log.h"

#include "protocol/base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static char destination[PATH_MAX];

void log_open(void)
{
    span_copy(span_tidy(span_of(getenv("PCSAMP_LOG"))), destination, sizeof(destination));
}

/* A reader that has gone must not end the job through our line. */
static void write_without_sigpipe(int fd, const char *line, size_t size)
{
    sigset_t sigpipe;
    sigset_t before;

    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
    if (write(fd, line, size) < 0 && !sigismember(&before, SIGPIPE))
        sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void write_line(const char *line, size_t size)
{
    if (span_equals_nocase(span_of(destination), "stderr")) {
        write_without_sigpipe(STDERR_FILENO, line, size);
        return;
    }
    /* Opened for each line, because the job may close any descriptor that we keep. */
    int fd = open(destination, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644);
    if (fd >= 0) {
        write_without_sigpipe(fd, line, size);
        close(fd);
    }
}

void log_line(const char *format, ...)
{
    char text[1024];
    char shown[sizeof(text)];
    char line[sizeof(text) + 32];
    va_list arguments;

    if (!destination[0])
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    size_t size = (size_t)snprintf(line, sizeof(line), "pcsamp[%d]: %s\n", getpid(),
                                   text_escape_into(shown, sizeof(shown), span_of(text)));
    int cancelling;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    write_line(line, size);
    pthread_setcancelstate(cancelling, NULL);
}
