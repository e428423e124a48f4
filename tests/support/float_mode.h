/* The floating-point modes that a caller, or another library in its process, may have set. */
#ifndef MESH_TESTS_SUPPORT_FLOAT_MODE_H
#define MESH_TESTS_SUPPORT_FLOAT_MODE_H

#include <stdbool.h>

typedef enum float_mode {
    IEEE_DEFAULT,
    FLUSH_TO_ZERO, /* of inputs and results, as a library linked with -ffast-math sets */
    ROUND_UP,
    ROUND_DOWN,
    ROUND_TO_ZERO,
    FLOAT_MODES
} float_mode;

/** Sets the mode in this thread and in OpenMP's, which the cpu back end shares with its caller. */
void float_mode_enter(float_mode mode);

/** Goes back to the default. Returns whether all those threads were still in `mode`. */
bool float_mode_leave(float_mode mode);

#endif
