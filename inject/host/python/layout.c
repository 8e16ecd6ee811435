#include "inject/host/python/layout.h"

static const struct python_layout layouts[] = {
    {
        .minor = 10,
        .thread_frame = 24,
        .frame_previous = 24,
        .frame_code = 32,
        .frame_instruction = 96,
        .code_file = 104,
        .code_name = 112,
        .code_first_line = 40,
        .code_lines = 120,
        .code_instructions = 176,
        .ascii_data = 48,
        .compact_data = 72,
    },
    {
        .minor = 11,
        .thread_frame = 56,
        .record_frame = 8,
        .frame_previous = 48,
        .frame_code = 32,
        .frame_instruction = 56,
        .frame_owner = 69,
        .code_file = 112,
        .code_name = 128,
        .code_first_line = 72,
        .code_lines = 136,
        .code_warmup = 52,
        .code_first_traceable = 168,
        .code_instructions = 184,
        .ascii_data = 48,
        .compact_data = 72,
    },
    {
        .minor = 12,
        .thread_frame = 56,
        .record_frame = 0,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 70,
        .code_file = 112,
        .code_name = 128,
        .code_first_line = 68,
        .code_lines = 136,
        .code_version = 92,
        .code_first_traceable = 176,
        .code_instructions = 192,
        .ascii_data = 40,
        .compact_data = 56,
    },
    {
        .minor = 13,
        .thread_frame = 72,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 70,
        .code_file = 112,
        .code_name = 128,
        .code_first_line = 68,
        .code_lines = 136,
        .code_version = 92,
        .code_first_traceable = 184,
        .code_instructions = 200,
        .ascii_data = 40,
        .compact_data = 56,
    },
    {
        .minor = 14,
        .thread_frame = 72,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 74,
        .code_file = 112,
        .code_name = 128,
        .code_first_line = 68,
        .code_lines = 136,
        .code_version = 92,
        .code_first_traceable = 192,
        .code_instructions = 208,
        .ascii_data = 40,
        .compact_data = 56,
    },
};

static const struct python_statement statement_13 = {
    .thread_frame = 184,
    .frame_previous = 232,
    .frame_code = 240,
    .frame_instruction = 248,
    .frame_owner = 264,
    .code_file = 280,
    .code_name = 296,
    .code_first_line = 312,
    .code_lines = 304,
    .code_instructions = 344,
    .ascii_data = 560,
};

static const struct python_statement statement_14 = {
    .thread_frame = 208,
    .frame_previous = 256,
    .frame_code = 264,
    .frame_instruction = 272,
    .frame_owner = 288,
    .code_file = 320,
    .code_name = 336,
    .code_first_line = 352,
    .code_lines = 344,
    .code_instructions = 384,
    .ascii_data = 640,
};

const struct python_layout *python_layout_of(unsigned minor)
{
    for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++) {
        if (layouts[i].minor == minor)
            return &layouts[i];
    }
    return NULL;
}

const struct python_statement *python_statement_of(unsigned minor)
{
    return minor == 13 ? &statement_13 : minor == 14 ? &statement_14 : NULL;
}
