/* Matrices that are sharded over a mesh and stay on its devices. */
#ifndef MESH_MESH_MATRIX_H
#define MESH_MESH_MATRIX_H

#include "kernels/gemm/gemm.h"
#include "mesh/digest.h"
#include "mesh/mesh.h"
#include "mesh/source.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The limit on a matrix's rows, its columns and their product. */
#define MESH_MAX_ELEMENTS ((int64_t)1 << 56)

typedef struct mesh_matrix mesh_matrix;

/** Rank r holds the one rectangle in row r / cols and column r % cols of the grid. */
typedef struct mesh_grid {
    int rows, cols;
} mesh_grid;

/**
 * Returns a grid that shares a matrix evenly, by weight, and keeps the shares nearly square.
 * It returns `preferred`, which may be zeros, if that is nearly as even: operands move least when
 * they have the grid of their result.
 */
mesh_grid mesh_pick_grid(const mesh_ranks *mesh, int64_t rows, int64_t cols, mesh_grid preferred);

typedef struct mesh_matrix_info {
    mesh_type type;
    int64_t rows, cols;
    mesh_grid grid;
} mesh_matrix_info;

/**
 * Makes a matrix of zeros. A grid of zeros leaves the choice to mesh_pick_grid(). Collective.
 * Errors: MESH_ERR_ARGUMENT, MESH_ERR_MEMORY.
 */
mesh_status mesh_matrix_create(mesh_ranks *mesh, mesh_matrix_info info, mesh_matrix **matrix_out);

/** Local. Accepts NULL. */
void mesh_matrix_free(mesh_matrix *matrix);

const mesh_matrix_info *mesh_matrix_describe(const mesh_matrix *matrix);

/** Returns the rectangle that a rank holds. It may be empty. */
mesh_window mesh_matrix_share(const mesh_matrix *matrix, int rank);

/** Returns this rank's share in its device's memory, for your own kernels. */
mesh_view mesh_matrix_view(const mesh_matrix *matrix);

/** Each copies a window within this rank's share. On the host its rows are `ld` apart. Local. */
mesh_status mesh_matrix_write(mesh_matrix *matrix, mesh_window window, const void *host,
                              int64_t ld);
mesh_status mesh_matrix_read(const mesh_matrix *matrix, mesh_window window, void *host, int64_t ld);

/** Each rank reads its own share from a source of the same shape. Collective. */
mesh_status mesh_matrix_fill(mesh_matrix *matrix, const mesh_source *source);

/** Brings any window to `host` on rank `root`, with rows `ld` apart. Collective. */
mesh_status mesh_matrix_gather(const mesh_matrix *matrix, mesh_window window, int root, void *host,
                               int64_t ld);

/** Hashes the elements in row-major order, little-endian. Collective; every rank gets it. */
mesh_status mesh_matrix_digest(const mesh_matrix *matrix, mesh_digest *digest_out);

#ifdef __cplusplus
}
#endif

#endif
