/* The half-written file that must go if the process is ended from outside. */
#ifndef MESH_PROGRAMS_LEFTOVER_H
#define MESH_PROGRAMS_LEFTOVER_H

/** From now on a fatal signal removes the leftover. A full disk or closed pipe becomes an error. */
void leftover_catch_signals(void);

/** Names the file, or with NULL none. The name must last until the next call. */
void leftover_set(const char *name);

/** Safe in a signal handler and on any thread. */
void leftover_remove(void);

#endif
