/*
 * The project's one error convention: a function that can fail returns 0 or a negative errno, and
 * where a person will read about the failure, it also fills a struct error with the cause and cure.
 */
#ifndef PCSAMP_PROTOCOL_BASE_ERROR_H
#define PCSAMP_PROTOCOL_BASE_ERROR_H

struct error {
    char text[2048];
};

void error_format(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fills in the text and yields code, for `return error_set(error, -EINVAL, ...)`. */
#define error_set(error, code, ...) (error_format((error), __VA_ARGS__), (code))

#endif
