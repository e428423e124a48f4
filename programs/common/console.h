/* Standard error: messages and progress. */
#ifndef MESH_PROGRAMS_CONSOLE_H
#define MESH_PROGRAMS_CONSOLE_H

/** Prints "program: message" as one line. Control characters in a file's name are escaped. */
void console_message(const char *message);

/** Reports the current stage while it lasts: often on a terminal, and once a minute in a log. */
void progress_start(void);
void progress_stage(const char *stage);
void progress_stop(void);

#endif
