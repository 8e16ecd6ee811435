/* Accessors that give a default for a missing or mistyped field, and constructors for values. */
#ifndef PCSAMP_PROTOCOL_BASE_JSON_H
#define PCSAMP_PROTOCOL_BASE_JSON_H

#include "protocol/base/text.h"

#include <jansson.h>

/* A string in an object, or "". */
static inline const char *json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

/* A number in one, or 0. */
static inline long long json_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* The same, and 0 for a negative one too. */
static inline long long json_amount(const json_t *object, const char *key)
{
    return json_number(object, key) > 0 ? json_number(object, key) : 0;
}

/* A count, or the largest that JSON's integers hold. */
static inline json_t *json_count(uint64_t value)
{
    return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

/* Anyone's text as a string, cut to a few lines' length. NULL is empty. */
static inline json_t *json_escaped(const char *text)
{
    char shown[1024];

    return json_string(text_escape_into(shown, sizeof(shown), span_of(text)));
}

#endif
