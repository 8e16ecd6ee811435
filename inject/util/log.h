#ifndef PCSAMP_INJECT_UTIL_LOG_H
#define PCSAMP_INJECT_UTIL_LOG_H

/* Reads PCSAMP_LOG. Call it once, before any other thread logs. */
void log_open(void);
/* Silent unless PCSAMP_LOG is set. Any thread may call it. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
