/* Products of sharded matrices. */
#ifndef MESH_MESH_GEMM_H
#define MESH_MESH_GEMM_H

#include "mesh/matrix.h"

#ifdef __cplusplus
extern "C" {
#endif

/** C = alpha A B + beta C. The three have one mesh and one type, and each may have its own grid. */
typedef struct mesh_gemm_args {
    double alpha, beta;
    const mesh_matrix *a, *b;
    mesh_matrix *c;
    bool transpose_a, transpose_b;
    mesh_tile_shape tile; /* all zeros picks one; may differ between ranks */
} mesh_gemm_args;

/**
 * Computes the product, and returns when C is complete. Collective.
 *
 * Memory: C is neither A nor B. The mesh keeps buffers for panels, of about a sixth of the rank's
 *   shares, and with beta other than 0 on several ranks, one of the size of its share of C.
 * Bits: those of mesh_ref_gemm(), on any devices, tiles, grids, weights and rank count.
 * Errors: MESH_ERR_ARGUMENT and MESH_ERR_MEMORY leave C as it was.
 */
mesh_status mesh_gemm(const mesh_gemm_args *args);

/** Compiles and allocates what mesh_gemm() would, so that it can be timed alone. Collective. */
mesh_status mesh_gemm_prepare(const mesh_gemm_args *args);

/**
 * Compares C with mesh_ref's A B. A rank checks all of its share if that takes seconds, and
 * otherwise at least 4096 outputs, with its four corners. Collective. A mismatch is not an error.
 */
mesh_status mesh_check_product(const mesh_source *a, const mesh_source *b, const mesh_matrix *c,
                               mesh_check *check_out);

#ifdef __cplusplus
}
#endif

#endif
