/* A program's command line. */
#ifndef MESH_PROGRAMS_OPTIONS_H
#define MESH_PROGRAMS_OPTIONS_H

#include "programs/common/program.h"

typedef struct shared_settings {
    mesh_options mesh;
    bool json, help, version;
} shared_settings;

mesh_status parse_command(const program *self, int argc, char **argv, shared_settings *shared);

void print_help(const program *self);

#endif
