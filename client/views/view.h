/*
 * What every view shares: loading and filtering its profiles, and writing its output.
 *
 * To add a view (top/top.c is a short example):
 *   1. In a file under views/, write a view_render that prints sums from analysis/analysis.h, and
 *      a command_NAME() that passes it to view_run(). Add the file to client/meson.build.
 *   2. Declare the command in views/commands.h, and give it a row in main.c's table.
 *   3. Put any option of its own into the table of options/options.c and struct view_options.
 *   4. Describe it in man/pcsampctl.1.scd; --help and the shell completion follow the tables.
 */
#ifndef PCSAMP_CLIENT_VIEWS_VIEW_H
#define PCSAMP_CLIENT_VIEWS_VIEW_H

#include "client/input/input.h"

/*
 * Writes the view, preamble included. `input` is an array with one for each operand, or with the
 * daemon's capture alone. Its file labels hold titles, as in file_id.h. Any status but STATUS_DONE
 * sets the error, and leaves no file behind.
 */
typedef enum status view_render(FILE *out, const struct input *input, const struct options *options,
                                struct error *error);

/*
 * Loads the inputs, renders to standard output or atomically to -o, and prints any error. A filter
 * that leaves no sample is an error; an empty profile is not. Returns the exit status.
 */
int view_run(const struct options *options, view_render *render);

#endif
