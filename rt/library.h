/* Shared libraries that are opened at run time, so that one binary runs with and without them. */
#ifndef MESH_RT_LIBRARY_H
#define MESH_RT_LIBRARY_H

#include <stdbool.h>

#include "rt/util.h"

typedef struct mesh_symbol {
    const char *name;
    void *pointer; /* to the function pointer that receives it */
} mesh_symbol;

typedef struct mesh_library {
    const char *soname;
    const mesh_symbol *symbols;
    int symbol_count;
    bool loaded;
} mesh_library;

#define MESH_LIBRARY(soname, symbols)               \
    {                                               \
        soname, symbols, MESH_COUNT(symbols), false \
    }

/* For a list of functions: a struct member for each, and the mesh_symbol that fills it in. The
 * name is expanded before it is quoted, since vendors' headers rename functions by macro. */
#define MESH_FUNCTION_POINTER(name) __typeof__(name) *(name);
#define MESH_SYMBOL(table, name) {MESH_QUOTE(name), &(table).name},
#define MESH_QUOTE(name) #name

/** Opens the library for the life of the process and fills in its symbols. Any thread may call. */
mesh_status mesh_library_load(mesh_library *library);

#endif
