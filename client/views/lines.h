/* Prints text from the daemon, escaped again, since anything may be behind the socket. */
#ifndef PCSAMP_CLIENT_VIEWS_LINES_H
#define PCSAMP_CLIENT_VIEWS_LINES_H

#include <jansson.h>
#include <stdio.h>

void lines_print(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void lines_print_all(FILE *out, const json_t *lines);
void lines_print_health(FILE *out, const json_t *document);
void lines_print_json(FILE *out, const json_t *document);

#endif
