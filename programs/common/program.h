/* What every program does: the shared options, the mesh, one error message and the exit status. */
#ifndef MESH_PROGRAMS_PROGRAM_H
#define MESH_PROGRAMS_PROGRAM_H

#include <jansson.h>

#include "mesh/digest.h"
#include "mesh/mesh.h"
#include "ref/type.h"

typedef struct program_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what the help calls it, or NULL for a switch */
    const char *help;
    mesh_status (*take)(void *settings, const char *value);
    size_t flag; /* for a switch: the offset of its bool in the settings */
} program_option;

typedef struct program_run {
    mesh_ranks *mesh;
    bool json;
    bool bits_differ; /* makes the exit status 1 */
} program_run;

typedef struct program {
    const char *name, *usage;
    const program_option *options; /* ends with a NULL name */
    void *settings;
    /* Takes the words that are not options, and checks the command as a whole. Local. */
    mesh_status (*take_operands)(void *settings, int count, char **operands);
    mesh_status (*run)(void *settings, program_run *run); /* collective */
    const bool *needs_no_device;                          /* NULL, or a setting */
} program;

/** Returns the exit status: 0, 1 if bits differ, or 2 after one message from rank 0. */
int program_main(const program *self, int argc, char **argv);

/** Parses exactly `count` whole numbers from 0 to `most`, joined by 'x'. */
bool parse_sizes(const char *text, int count, uint64_t most, uint64_t *sizes_out);

/** Parses a finite number above 0. */
bool parse_positive(const char *text, double *number_out);

/** Fails with what the option's value should have been. */
mesh_status expected(const char *what);

/** Each fails as expected() does. */
mesh_status parse_seed(const char *text, uint64_t *seed_out);
mesh_status parse_digest(const char *text, mesh_digest *digest_out);
mesh_status take_mode(void *settings, const char *value);

/** Prints a digest, and how it compares with the expected one unless that is empty. */
void print_digest(const mesh_digest *digest, const mesh_digest *expected_digest);

/** A first mismatch's rank may be -1, for unknown. */
json_t *describe_check(mesh_type type, mesh_check check);
void print_check(const mesh_ranks *mesh, mesh_type type, mesh_check check);

/** Adds `transport` and `ranks` to a report. */
void describe_ranks(const mesh_ranks *mesh, json_t *report);

/** Prints a row for each rank. */
void print_ranks(const mesh_ranks *mesh);

/** Prints the object on one line and frees it. */
void print_json(json_t *object);

#endif
