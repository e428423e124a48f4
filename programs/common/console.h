/* The terminal: messages, progress, and text from users and models. */
#ifndef MESH_PROGRAMS_CONSOLE_H
#define MESH_PROGRAMS_CONSOLE_H

#include <stdio.h>

/** Writes text that cannot steer a terminal: control characters are escaped, unless `allowed`. */
void console_write(FILE *out, const char *text, size_t size, const char *allowed);

/** Prints "program: message" as one line. Control characters in a file's name are escaped. */
void console_message(const char *message);

/** Reports the current stage while it lasts: often on a terminal, and once a minute in a log. */
void progress_start(void);
void progress_stage(const char *stage);
void progress_stop(void);

#endif
