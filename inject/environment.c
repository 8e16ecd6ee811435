#include "inject/environment.h"

#include "protocol/protocol.h"
#include "protocol/settings/launcher.h"
#include "protocol/wire/socket.h"

#include <stdlib.h>
#include <string.h>

static bool copy(char **value, const char *name)
{
    const char *text = getenv(name);

    *value = text ? strdup(text) : NULL;
    return *value || !text;
}

static bool copy_span(char **value, struct span text)
{
    *value = strndup(text.size ? text.data : "", text.size);
    return *value != NULL;
}

bool environment_read(struct environment *environment)
{
    socket_path_from_environment(environment->socket, sizeof(environment->socket));
    socket_path_make_absolute(environment->socket);
    return copy(&environment->tier, ENV_TIER) && copy(&environment->tags, ENV_TAGS) &&
           copy(&environment->token, ENV_CAPTURE) && copy(&environment->attach, ENV_ATTACH) &&
           copy(&environment->stacks, ENV_STACKS) && copy(&environment->cupti, ENV_CUPTI) &&
           copy_span(&environment->rank, launcher_rank()) &&
           copy_span(&environment->job, launcher_job()) &&
           copy(&environment->toolkits[0], "CUDA_HOME") &&
           copy(&environment->toolkits[1], "CUDA_PATH") &&
           copy(&environment->toolkits[2], "CONDA_PREFIX");
}
