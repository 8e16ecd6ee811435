#include "client/input/names.h"

#include "protocol/base/map.h"
#include "protocol/profile/stack.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

struct short_name {
    UT_hash_handle hh;
    char *text;
    const char *first; /* the frame's name that it came from */
    bool shared;
};

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool take(const char **text, const char *prefix)
{
    bool found = text_begins(*text, prefix);

    *text += found ? strlen(prefix) : 0;
    return found;
}

static void drop_parameters(char *name)
{
    size_t at = strlen(name);
    size_t depth = 0;

    if (at == 0 || name[at - 1] != ')')
        return;
    while (at-- > 1) {
        depth += name[at] == ')';
        if (name[at] == '(' && --depth == 0) {
            name[at] = '\0';
            return;
        }
    }
}

static const char *past_group(const char *text)
{
    size_t depth = 0;

    do {
        depth += *text == '(' || *text == '{';
        depth -= *text == ')' || *text == '}';
    } while (*++text && depth > 0);
    return text;
}

static bool ends_namespace(const char *text)
{
    return take(&text, "::") && (is_word(*text) || *text == '(') && !take(&text, "operator");
}

/* "a::f(int)::{lambda()#1}::operator()() const" becomes "f". */
static void drop_scopes(char *name)
{
    const char *from = name;
    char *to = name;

    while (*from) {
        const char *word = from;

        while (is_word(*from))
            from++;
        if (from > word) {
            if (ends_namespace(from))
                from += 2;
            else
                to = (char *)memmove(to, word, (size_t)(from - word)) + (from - word);
        } else if (take(&from, "(anonymous namespace)::") || take(&from, "::operator()")) {
            continue;
        } else if (text_begins(from, "::{") || text_begins(from, "::(")) {
            from += 2;
        } else if (*from == '(' || *from == '{') {
            from = past_group(from);
            take(&from, " const");
        } else if (text_begins(from, " >")) {
            from++;
        } else {
            *to++ = *from++;
        }
    }
    if (to > name)
        *to = '\0';
}

char *name_shorten(struct span name)
{
    char *text = must_calloc(name.size + 1, 1);
    char cut[NAME_WIDTH + 1];

    span_copy(name, text, name.size + 1);
    if (strlen(text) > NAME_WIDTH)
        drop_parameters(text);
    if (strlen(text) > NAME_WIDTH)
        drop_scopes(text);
    text_escape_into(cut, sizeof(cut), span_of(text));
    free(text);
    return must_strdup(cut);
}

const char *name_tag(const char *frame_name, char out[static NAME_TAG_SIZE])
{
    snprintf(out, NAME_TAG_SIZE, "#%06x",
             (unsigned)(XXH3_64bits(frame_name, strlen(frame_name)) & 0xffffff));
    return out;
}

static void learn(struct names *names, const char *frame_name)
{
    char *text = name_shorten(stack_operation_name(frame_name));
    struct short_name *entry;

    HASH_FIND_STR(names->index, text, entry);
    if (entry) {
        entry->shared |= strcmp(entry->first, frame_name) != 0;
        free(text);
        return;
    }
    entry = must_calloc(1, sizeof(*entry));
    entry->text = text;
    entry->first = frame_name;
    HASH_ADD_KEYPTR(hh, names->index, text, strlen(text), entry);
}

void names_learn(struct names *names, const struct profile *profile)
{
    for (size_t i = 0; !names->whole && i < profile->string_count; i++) {
        if (text_begins(profile->strings[i], FRAME_KERNEL_PREFIX))
            learn(names, profile->strings[i]);
    }
}

static char *fit_name(struct names *names, struct span name)
{
    char *text =
        names->whole ? must_asprintf("%.*s", (int)name.size, name.data) : name_shorten(name);

    names->shortened |= !span_equals(name, text);
    return text;
}

char *names_operation(struct names *names, const char *frame_name)
{
    char *text = fit_name(names, stack_operation_name(frame_name));
    struct short_name *entry;
    char tag[NAME_TAG_SIZE];

    HASH_FIND_STR(names->index, text, entry);
    if (!entry || !entry->shared)
        return text;
    free(text);
    return must_asprintf("%s %s", entry->text, name_tag(frame_name, tag));
}

char *names_function(struct names *names, const char *name)
{
    return fit_name(names, span_of(name));
}

static void destroy(struct short_name *entry)
{
    free(entry->text);
    free(entry);
}

void names_release(struct names *names)
{
    MAP_DESTROY(names->index, destroy);
}
