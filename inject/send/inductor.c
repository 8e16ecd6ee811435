#include "inject/send/inductor.h"

#include "inject/send/whole_file.h"

#include <string.h>

enum {
    HASH_LETTERS = 52,
    /* Between a launch and its comment stand its stream and its workspaces. */
    COMMENT_DISTANCE_MAX = 8,
};

static const char HANDLE_MARK[] = "# [Provenance debug handles] ";

static bool is_wrapper(const char *path)
{
    const char *name = text_basename(path);

    return name[0] == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LETTERS &&
           !strcmp(name + HASH_LETTERS, ".py");
}

static void load(struct inductor *inductor, const char *path)
{
    inductor->path = path;
    inductor->has_looked = false;
    buffer_truncate(&inductor->lines, 0);
    if (!whole_file_read(path, &inductor->text))
        return;
    inductor->has_handles = strstr((const char *)inductor->text.data, HANDLE_MARK) != NULL;
    for (char *rest = (char *)inductor->text.data; rest;) {
        const char *line = strsep(&rest, "\n");

        buffer_append(&inductor->lines, (const void *)&line, sizeof(line));
    }
}

static const char *after(const char *line, const char *mark)
{
    const char *found = strstr(line, mark);

    return found ? found + strlen(mark) : NULL;
}

/* The operation that a line leaves to a library, as "extern_kernels.mm(" does; or NULL. */
static const char *library_call(const char *line)
{
    const char *qualified = after(line, "torch.ops.");

    return qualified ? after(qualified, ".") : after(line, "extern_kernels.");
}

static bool is_comment(const char *line)
{
    return line[strspn(line, " ")] == '#';
}

static bool is_launch(const char *line)
{
    return !is_comment(line) && (strstr(line, ".run(") || library_call(line));
}

/* "aten.add, prims.convert_element_type]" */
static void add_operations(struct operations *operations, const char *list)
{
    for (struct span rest = {list, strcspn(list, "]")}; rest.size > 0;) {
        struct span name = span_tidy(span_split(&rest, ","));

        span_split(&name, ".");
        operations_add(operations, span_split(&name, "."));
    }
}

static void find_model(struct inductor *inductor, const char *handle, struct traceback *model)
{
    if (!inductor->has_looked)
        provenance_load(inductor->path, &inductor->provenance);
    inductor->has_looked = true;
    provenance_find(&inductor->provenance, span_of(handle), model);
}

bool inductor_describe(struct inductor *inductor, const char *path, uint64_t line,
                       struct compiled_launch *launch)
{
    if (!is_wrapper(path))
        return false;
    if (!inductor->path || strcmp(inductor->path, path) != 0)
        load(inductor, path);

    const char *const *lines = (const void *)inductor->lines.data;
    if (line == 0 || line > inductor->lines.size / sizeof(*lines) || !is_launch(lines[--line]))
        return false;

    /* The comment of a library's call also lists what made its inputs. */
    const char *called = library_call(lines[line]);
    *launch = (struct compiled_launch){0};
    if (called)
        operations_add(&launch->operations, (struct span){called, strcspn(called, ".(")});
    for (size_t back = 1; back <= line && back <= COMMENT_DISTANCE_MAX; back++) {
        const char *above = lines[line - back];
        const char *handle = after(above, HANDLE_MARK);
        const char *list = after(above, "Original ATen: [");

        if (handle)
            find_model(inductor, handle, &launch->model);
        if (list && !called)
            add_operations(&launch->operations, list);
        if (list || is_launch(above))
            break;
    }
    return launch->operations.text[0];
}

void inductor_release(struct inductor *inductor)
{
    buffer_release(&inductor->text);
    buffer_release(&inductor->lines);
    buffer_release(&inductor->provenance);
    inductor->path = NULL;
}
