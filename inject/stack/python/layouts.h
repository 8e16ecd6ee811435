/* The layout of each version, in a header so that the launch path can be compiled for each. */
#ifndef PCSAMP_INJECT_STACK_PYTHON_LAYOUTS_H
#define PCSAMP_INJECT_STACK_PYTHON_LAYOUTS_H

#include "inject/stack/python/layout.h"

static const struct python_layout python_layouts[] = {
    {
        .minor = 10,
        .thread_frame = 24,
        .thread_id = 176,
        .frame_previous = 24,
        .frame_code = 32,
        .frame_instruction = 96,
        .frame_locals = 352,
        .code_arguments = 16,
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
        .thread_id = 152,
        .frame_previous = 48,
        .frame_code = 32,
        .frame_instruction = 56,
        .frame_owner = 69,
        .frame_locals = 72,
        .code_arguments = 56,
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
        .thread_id = 136,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 70,
        .frame_locals = 72,
        .code_arguments = 52,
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
        .thread_id = 152,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 70,
        .frame_locals = 72,
        .code_arguments = 52,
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
        .thread_id = 152,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 74,
        .frame_locals = 80,
        .code_arguments = 52,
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
    {
        .minor = 15,
        .thread_frame = 72,
        .thread_base = 80,
        .thread_id = 176,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 74,
        .frame_locals = 80,
        .code_arguments = 52,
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
    {
        .minor = 13,
        .free_threaded = true,
        .thread_frame = 72,
        .thread_id = 152,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 70,
        .frame_locals = 72,
        .code_arguments = 68,
        .code_file = 128,
        .code_name = 144,
        .code_first_line = 84,
        .code_lines = 152,
        .code_version = 108,
        .code_first_traceable = 200,
        .code_instructions = 216,
        .ascii_data = 56,
        .compact_data = 72,
    },
    {
        .minor = 14,
        .free_threaded = true,
        .thread_frame = 72,
        .thread_id = 152,
        .frame_previous = 8,
        .frame_code = 0,
        .frame_instruction = 56,
        .frame_owner = 78,
        .frame_locals = 80,
        .frame_bytecode = 72,
        .code_bytecodes = 224,
        .code_arguments = 68,
        .code_file = 128,
        .code_name = 144,
        .code_first_line = 84,
        .code_lines = 152,
        .code_version = 108,
        .code_first_traceable = 208,
        .code_instructions = 232,
        .ascii_data = 56,
        .compact_data = 72,
        .state_shift = 6,
    },
};

_Static_assert(sizeof(python_layouts) == 8 * sizeof(python_layouts[0]), "add a case below");

/*
 * Calls an inline function with a constant in place of `layout`. Its offsets then take no load
 * and no register, and the branches for other versions go.
 */
#define PYTHON_SPECIALIZED(function, layout, ...)                              \
    (__builtin_expect((layout)->free_threaded, 0)                              \
         ? ((layout)->minor == 13 ? function(&python_layouts[6], __VA_ARGS__)  \
                                  : function(&python_layouts[7], __VA_ARGS__)) \
     : (layout)->minor == 10 ? function(&python_layouts[0], __VA_ARGS__)       \
     : (layout)->minor == 11 ? function(&python_layouts[1], __VA_ARGS__)       \
     : (layout)->minor == 12 ? function(&python_layouts[2], __VA_ARGS__)       \
     : (layout)->minor == 13 ? function(&python_layouts[3], __VA_ARGS__)       \
     : (layout)->minor == 14 ? function(&python_layouts[4], __VA_ARGS__)       \
                             : function(&python_layouts[5], __VA_ARGS__))

/* Of Python 3.`minor`, or NULL. */
const struct python_layout *python_layout_of(unsigned minor, bool free_threaded);
const struct python_statement *python_statement_of(unsigned minor);

#endif
