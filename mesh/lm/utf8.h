/* Telling well-formed UTF-8 from the rest. */
#ifndef MESH_MESH_LM_UTF8_H
#define MESH_MESH_LM_UTF8_H

#include <stdbool.h>
#include <stddef.h>

typedef struct mesh_utf8_start {
    int bytes;     /* how many fit one character: 0 if the first cannot begin any */
    bool is_whole; /* whether they are all of it */
} mesh_utf8_start;

/** Looks at the first character of a text that is not empty. */
mesh_utf8_start mesh_utf8_first(const char *text, size_t bytes);

/** Returns the offset of the first bad sequence, or `bytes` if there is none. */
size_t mesh_utf8_valid_bytes(const char *text, size_t bytes);

#endif
