#include "client/commands/commands.h"
#include "client/doctor/permission.h"
#include "client/doctor/trial.h"
#include "client/run/injection.h"
#include "client/run/own_capture.h"
#include "client/views/lines.h"
#include "protocol/base/file.h"
#include "protocol/base/locate.h"
#include "protocol/health/counter.h"

#include "client/facts/health_sum.h"
#include "client/remote/gather.h"
#include "protocol/settings/attach_mode.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DRIVER_MIN = 12000,
    DAEMON_PATIENCE_MS = 3000,
};

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,
    VERDICT_FAILED,
};

/* Prints one finding, and returns whether it is a failure. */
static __attribute__((format(printf, 3, 4))) bool say(enum verdict verdict, const char *topic,
                                                      const char *format, ...)
{
    static const char *const words[] = {"ok", "note", "FAILED"};
    struct error finding;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(finding.text, sizeof(finding.text), format, arguments);
    va_end(arguments);
    lines_print(stdout, "%-7s%-13s%s", words[verdict], topic, finding.text);
    return verdict == VERDICT_FAILED;
}

static bool check_driver(const struct trial *trial)
{
    if (!trial->driver_found)
        return say(
            VERDICT_FAILED, "driver",
            "libcuda.so.1 cannot be loaded; install NVIDIA's driver, or give the container a GPU");
    if (trial->init_result != 0 || trial->devices == 0)
        return say(VERDICT_FAILED, "driver",
                   "it finds no GPU (cuInit gave %d); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                   trial->init_result);
    if (trial->version < DRIVER_MIN)
        return say(VERDICT_FAILED, "driver",
                   "it supports CUDA %d only; install one for CUDA 12 or later",
                   trial->version / 1000);
    say(VERDICT_OK, "driver", "CUDA %d.%d, %d x %s", trial->version / 1000,
        trial->version % 1000 / 10, trial->devices, trial->first_device);
    return trial->partitioned > 0 && say(VERDICT_FAILED, "driver",
                                         "%d of them are MIG instances, which can be traced but "
                                         "not sampled; use a whole GPU, or -t off",
                                         trial->partitioned);
}

static bool check_permission(void)
{
    char parameters[8192];
    char status[8192];

    switch (permission_judge(
        file_read_start(parameters, sizeof(parameters), "/proc/driver/nvidia/params"),
        file_read_start(status, sizeof(status), "/proc/self/status"))) {
    case PERMISSION_EVERYONE:
        return say(VERDICT_OK, "permissions", "every user may sample");
    case PERMISSION_PRIVILEGED:
        return say(VERDICT_NOTE, "permissions",
                   "only jobs with CAP_SYS_ADMIN or CAP_PERFMON may sample, as this process has; "
                   "NVreg_RestrictProfilingToAdminUsers=0 allows all");
    case PERMISSION_DENIED:
        return say(VERDICT_FAILED, "permissions", "this user may trace but not sample. %s",
                   counter_info[COUNTER_SAMPLER_DENIED].cure);
    default:
        return say(VERDICT_NOTE, "permissions",
                   "not known, as /proc/driver/nvidia/params cannot be read; the health report of "
                   "a first run tells");
    }
}

static bool check_cupti(const struct trial *trial, const json_t *health)
{
    json_t *anomaly;
    size_t index;
    bool failed = false;

    json_array_foreach (json_object_get(health, "anomalies"), index, anomaly) {
        /* The trial launches no kernel, so it is expected to have no samples. */
        if (strcmp(json_text(anomaly, "cause"), counter_info[COUNTER_NO_SAMPLES].name) != 0)
            failed = say(VERDICT_FAILED, "CUPTI", "%s", json_text(anomaly, "text"));
    }
    return failed ||
           say(VERDICT_OK, "CUPTI", "%s; a job that brings its own uses that", trial->cupti);
}

static bool check_injection(const struct trial *trial, const char *library, const json_t *health)
{
    if (health_counted(health, COUNTER_PROCESSES) > 0) {
        say(VERDICT_OK, "library", "the driver loads %s", library);
        return check_cupti(trial, health);
    }

    bool failed;
    if (!dlopen(library, RTLD_NOW))
        failed = say(VERDICT_FAILED, "library", "%s; build it on this system, or use a newer one",
                     dlerror());
    else if (trial->driver_found && trial->init_result == 0)
        failed = say(VERDICT_FAILED, "library",
                     "the driver did not start %s; PCSAMP_LOG=stderr pcsampctl doctor may show why",
                     library);
    else
        failed = say(VERDICT_OK, "library", "%s can be loaded", library);
    say(VERDICT_NOTE, "CUPTI", "not checked, as that needs the driver and the library");
    return failed;
}

/* Runs the trial under a private daemon, to touch no capture or lease of the real one. */
static bool check_as_a_job(const struct options *options)
{
    struct options alone = {.request.tier_flag = span_of(tier_name(TIER_CONTINUOUS)),
                            .query.pc_label_cap = options->query.pc_label_cap};
    struct own_capture capture;
    struct trial trial;
    struct error error;
    char *library = locate_part(PART_LIBRARY, &error);
    bool failed = !library && say(VERDICT_FAILED, "library", "%s", error.text);

    if (own_capture_start(&capture, &alone, &alone.request, &error) != STATUS_DONE) {
        failed = say(VERDICT_FAILED, "pcsampd", "%s", error.text);
    } else if (trial_run(&trial, library, capture.socket, capture.token, &error) < 0 ||
               own_capture_collect(&capture, &alone, &error) != STATUS_DONE) {
        failed = say(VERDICT_FAILED, "driver", "%s", error.text);
    } else {
        failed |= check_driver(&trial);
        failed |= library && check_injection(&trial, library, capture.result.document);
    }
    own_capture_close(&capture);
    free(library);
    return failed;
}

static bool check_gate(void)
{
    const char *injected = getenv(ENV_INJECTION);
    const char *preloaded = getenv(ENV_PRELOAD);
    struct error error;
    char *gate = injection_find_gate(&error);
    bool failed;

    if (!gate)
        failed = say(VERDICT_FAILED, "gate", "%s", error.text);
    else if (!dlopen(gate, RTLD_NOW))
        failed = say(VERDICT_FAILED, "gate", "%s; install it anew", dlerror());
    else if (injected && strstr(injected, "libpcsamp") &&
             !(preloaded && strstr(preloaded, text_basename(gate))))
        failed = say(VERDICT_FAILED, "gate",
                     "it is not in " ENV_PRELOAD ", so jobs started from here can be attached only "
                     "as they start; set the variables that pcsampctl env prints");
    else
        failed = say(VERDICT_OK, "gate", "%s can be preloaded", gate);
    free(gate);
    return failed;
}

static bool check_socket(const struct options *options)
{
    struct session session;
    struct error error;
    int result = session_open(&session, options->socket, DAEMON_PATIENCE_MS, &error);

    session_close(&session);
    if (result == -ENOENT && !options->socket_named)
        return say(VERDICT_NOTE, "socket", "no daemon is at %s; run needs none, but start does",
                   options->socket);
    if (result < 0)
        return say(VERDICT_FAILED, "socket", "%s", error.text);
    if (session.minor < PROTOCOL_MINOR)
        return say(VERDICT_NOTE, "socket",
                   "the daemon at %s is older than this program; restart it to use every option",
                   options->socket);
    return say(VERDICT_OK, "socket", "a daemon answers at %s", options->socket);
}

static bool check_variables(const struct options *options)
{
    struct error error;
    enum tier tier;
    enum attach_mode mode = attach_mode_parse(getenv(ENV_ATTACH), &error);

    if (mode == ATTACH_INVALID ||
        tier_resolve(span_of(NULL), options->request.tier_variable, &tier, &error) < 0)
        return say(VERDICT_FAILED, "variables", "%s", error.text);
    return mode == ATTACH_NEVER &&
           say(VERDICT_FAILED, "variables",
               ENV_ATTACH " is never, so no job started from here is profiled; unset it");
}

static enum status ask_version(struct session *session, const void *nothing, struct reply *reply,
                               struct error *error)
{
    (void)nothing;
    (void)error;
    reply->document = json_pack("{s:b}", "older", session->minor < PROTOCOL_MINOR);
    return STATUS_DONE;
}

static void show_version(void *context, const char *host, const json_t *document)
{
    const struct hosts *hosts = context;
    const char *name = host ? host : hosts->items[0].name;

    if (json_is_true(json_object_get(document, "older")))
        say(VERDICT_NOTE, "host",
            "the daemon at %s is older than this program; upgrade it to use every option", name);
    else
        say(VERDICT_OK, "host", "a daemon answers at %s", name);
}

int command_doctor(struct options *options)
{
    if (options->hosts.count > 0) {
        say(VERDICT_NOTE, "driver",
            "not checked, nor is CUPTI; run pcsampctl doctor on the host itself");
        return (int)gather_each(options, (struct question){ask_version, NULL}, show_version,
                                &options->hosts);
    }

    bool failed = check_as_a_job(options);

    failed |= check_gate();
    failed |= check_permission();
    failed |= check_socket(options);
    failed |= check_variables(options);
    return failed ? STATUS_FAILED : STATUS_DONE;
}
