/* One product on the test device, compared with mesh_ref's bit for bit. */
#ifndef MESH_TESTS_GEMM_TRIAL_H
#define MESH_TESTS_GEMM_TRIAL_H

#include "kernels/gemm/gemm.h"
#include "tests/support/float_mode.h"
#include "tests/support/numbers.h"

/** What is computed. It alone decides the bits. */
typedef struct problem {
    int64_t m, n, k;
    double alpha, beta;
    value_kind values;
    uint64_t seed;
} problem;

typedef enum spacing {
    DENSE,     /* no offset, and no gap between rows */
    ALIGNED,   /* gaps, with every row at a multiple of 16 bytes */
    UNALIGNED, /* gaps, with an odd offset or an odd leading dimension */
} spacing;

/** How it is computed. */
typedef struct method {
    mesh_tile_shape tile;
    bool a_transposed, b_transposed, c_transposed;
    spacing spacing;
    int64_t pause; /* after this many terms, a second call carries the sums on; or 0 */
    float_mode callers_mode;
} method;

/** Fails unless C has mesh_ref's bits and the bytes around it are intact. Returns C's digest. */
digest run_trial(mesh_type type, problem what, method how);

#endif
