/*
 * Walks the fields of a protobuf message in place. protobuf-c's unpacker allocates for every label,
 * which takes a gigabyte for a million samples.
 */
#ifndef PCSAMP_PROTOCOL_PROFILE_FIELDS_H
#define PCSAMP_PROTOCOL_PROFILE_FIELDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum fields_state {
    FIELDS_SOUND,
    FIELDS_CUT_OFF,
    FIELDS_MALFORMED
};

struct fields {
    const uint8_t *at, *end;
    enum fields_state state;
};

struct field {
    uint64_t number;
    bool nested;
    uint64_t value;     /* 0 if nested */
    struct fields body; /* if not nested, the value's own bytes: a packed list of one */
};

static inline bool fields_remain(const struct fields *fields)
{
    return fields->state == FIELDS_SOUND && fields->at < fields->end;
}

static inline uint64_t fields_varint(struct fields *fields)
{
    uint64_t value = 0;
    unsigned shift = 0;

    if (fields->at < fields->end && *fields->at < 0x80)
        return *fields->at++;
    for (; shift < 64 && fields->at < fields->end; shift += 7) {
        uint8_t byte = *fields->at++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    fields->state = shift < 64 ? FIELDS_CUT_OFF : FIELDS_MALFORMED;
    return 0;
}

/* False at the end, and where the state turns bad. pprof has only varints and nested fields. */
static inline bool fields_next(struct fields *fields, struct field *field)
{
    if (!fields_remain(fields))
        return false;

    uint64_t tag = fields_varint(fields);
    const uint8_t *start = fields->at;

    if (fields->state != FIELDS_SOUND)
        return false;
    field->number = tag >> 3;
    field->nested = (tag & 7) == 2;
    if (field->number == 0 || (!field->nested && (tag & 7) != 0)) {
        fields->state = FIELDS_MALFORMED;
        return false;
    }
    field->value = fields_varint(fields);
    if (field->nested && field->value > (uint64_t)(fields->end - fields->at)) {
        fields->state = FIELDS_CUT_OFF;
    } else if (field->nested) {
        start = fields->at;
        fields->at += field->value;
        field->value = 0;
    }
    field->body = (struct fields){start, fields->at, FIELDS_SOUND};
    return fields->state == FIELDS_SOUND;
}

#endif
