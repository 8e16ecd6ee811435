#include "client/run/injected.h"

#include "client/session/exchange.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum finding {
    FINDING_UNKNOWN,
    FINDING_ABSENT,
    FINDING_PRESENT,
};

/* Whether a record of /proc/PID/NAME has the text. */
static enum finding search(json_int_t pid, const char *name, int delimiter, const char *text)
{
    char path[64];
    char *record = NULL;
    size_t room = 0;
    enum finding finding = FINDING_UNKNOWN;

    snprintf(path, sizeof(path), "/proc/%lld/%s", pid, name);
    FILE *file = fopen(path, "re");
    while (file && finding != FINDING_PRESENT && getdelim(&record, &room, delimiter, file) > 0)
        finding = strstr(record, text) ? FINDING_PRESENT : FINDING_ABSENT;
    if (file)
        fclose(file);
    free(record);
    return finding;
}

static bool is_connected(const json_t *status, json_int_t pid)
{
    json_t *process;
    size_t index;

    json_array_foreach (json_object_get(status, "processes"), index, process) {
        if (json_number(process, "pid") == pid)
            return true;
    }
    return false;
}

static enum status check(json_int_t pid, struct error *error)
{
    if (kill((pid_t)pid, 0) < 0 && errno == ESRCH)
        return error_set(error, STATUS_FAILED,
                         "there is no process %lld; pcsampctl status lists those that can be "
                         "captured",
                         pid);
    if (search(pid, "environ", '\0', "libpcsamp.so") == FINDING_ABSENT &&
        search(pid, "maps", '\n', "libpcsamp.so") == FINDING_ABSENT)
        return error_set(error, STATUS_FAILED,
                         "process %lld was started without the library, which cannot be added "
                         "later; start it again with the variables of pcsampctl env",
                         pid);
    return STATUS_DONE;
}

enum status injected_check(struct session *session, const struct selector *selector,
                           struct error *error)
{
    struct reply reply = {0};

    if (selector->pid_count == 0)
        return STATUS_DONE;

    enum status status =
        question_of_status.ask(session, question_of_status.argument, &reply, error);
    /* Behind a forwarded socket, or in another namespace, its pids are not ours. */
    bool is_local = status == STATUS_DONE && search(json_number(reply.document, "pid"), "comm",
                                                    '\n', "pcsampd\n") == FINDING_PRESENT;
    for (size_t i = 0; is_local && status == STATUS_DONE && i < selector->pid_count; i++) {
        if (!is_connected(reply.document, selector->pids[i]))
            status = check(selector->pids[i], error);
    }
    reply_release(&reply);
    return status;
}
