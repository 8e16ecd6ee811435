#include "inject/hooks/preload.h"

#include "inject/util/log.h"

#include <dlfcn.h>
#include <errno.h>

/* The gate's hooks take no argument of ours. */
static struct hooks *the_hooks;

static void on_enter(struct gate_call *given)
{
    int saved_errno = errno;
    struct call call = call_from_gate(given);

    hooks_enter(the_hooks, &call);
    errno = saved_errno;
}

static void on_leave(struct gate_call *given)
{
    int saved_errno = errno;
    struct call call = call_from_gate(given);

    call.result = (CUresult)given->result;
    hooks_leave(the_hooks, &call);
    errno = saved_errno;
}

static void on_loading(void)
{
    int saved_errno = errno;

    gate_enter_loader(&the_hooks->gate);
    errno = saved_errno;
}

static struct gate_port *find_port(void)
{
    struct gate_port *port = dlsym(RTLD_DEFAULT, GATE_PORT_NAME);

    if (!port)
        dlerror();
    return port;
}

static void ignore(struct gate_call *given)
{
    given->entry->unwatched = true;
}

void preload_ignore_calls(void)
{
    static const struct gate_hooks functions = {.enter = ignore, .leave = ignore};
    struct gate_port *port = find_port();

    if (port)
        port->hooks = &functions;
}

void preload_connect(struct hooks *hooks)
{
    static const struct gate_hooks functions = {on_enter, on_leave, on_loading};
    struct gate_port *port = find_port();

    if (!port) {
        log_line("the gate is not preloaded, so only a capture that runs now can have this job");
        return;
    }
    hooks->gate.port = port;
    if (*port->depth() == 0) {
        log_line("cuInit was called around the gate");
        hooks->bypassed = "cuInit";
    }
    the_hooks = hooks;
    port->hooks = &functions;
}

void preload_disconnect(struct hooks *hooks)
{
    if (hooks->gate.port) {
        hooks->gate.port->hooks_all = false;
        hooks->gate.port->hooks = NULL;
    }
}

bool preload_has_this_thread(const struct hooks *hooks)
{
    return hooks->gate.port && *hooks->gate.port->depth() > 0;
}

void preload_exempt_this_thread(struct hooks *hooks)
{
    if (hooks->gate.port)
        ++*hooks->gate.port->depth();
}
