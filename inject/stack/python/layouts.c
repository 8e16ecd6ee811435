#include "inject/stack/python/layouts.h"

#include "protocol/base/memory.h"

int (*_Atomic python_is_finalizing)(void);
const char python_nothing[512];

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
    .interpreter_gc = 80,
    .gc_collecting = 576,
};

static const struct python_statement statement_14 = {
    .thread_frame = 208,
    .frame_previous = 256,
    .frame_code = 264,
    .frame_instruction = 272,
    .frame_owner = 288,
    .frame_bytecode = 304,
    .code_bytecodes = 392,
    .code_file = 320,
    .code_name = 336,
    .code_first_line = 352,
    .code_lines = 344,
    .code_instructions = 384,
    .ascii_data = 640,
    .interpreter_gc = 88,
    .gc_collecting = 656,
};

static const struct python_statement statement_15 = {
    .thread_frame = 208,
    .thread_base = 216,
    .frame_previous = 320,
    .frame_code = 328,
    .frame_instruction = 336,
    .frame_owner = 352,
    .code_file = 384,
    .code_name = 400,
    .code_first_line = 416,
    .code_lines = 408,
    .code_instructions = 448,
    .ascii_data = 736,
    .interpreter_gc = 88,
    .gc_collecting = 760,
};

const struct python_layout *python_layout_of(unsigned minor, bool free_threaded)
{
    for (size_t i = 0; i < COUNT_OF(python_layouts); i++) {
        if (python_layouts[i].minor == minor && python_layouts[i].free_threaded == free_threaded)
            return &python_layouts[i];
    }
    return NULL;
}

const struct python_statement *python_statement_of(unsigned minor)
{
    return minor == 13   ? &statement_13
           : minor == 14 ? &statement_14
           : minor == 15 ? &statement_15
                         : NULL;
}
