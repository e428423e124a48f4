/* The inside of a sharded matrix. */
#ifndef MESH_MESH_LAYOUT_H
#define MESH_MESH_LAYOUT_H

#include "mesh/matrix.h"
#include "mesh/ranks.h"

struct mesh_matrix {
    mesh_ranks *mesh;
    int64_t serial; /* the same on every rank, which compare it */
    mesh_matrix_info info;
    mesh_window share; /* this rank's */
    mesh_view view;
    int64_t cuts[]; /* where each row of the grid starts, and the end; then each column likewise */
};

/** Fills in a matrix's cuts from its shape, its grid and the ranks' weights. */
void mesh_cut_shares(const mesh_ranks *mesh, mesh_matrix_info info, int64_t *cuts);

/** Returns the leading dimension for rows of `cols`: long ones start at multiples of 16 bytes. */
int64_t mesh_padded_ld(int64_t cols);

/** Describes the copy of `window` out of `stored`, which lies in a buffer with rows `ld` apart. */
mesh_copy mesh_window_copy(mesh_type type, mesh_window stored, int64_t ld, mesh_window window,
                           int64_t host_ld);

/** Returns how many elements of the type fit the mesh's piece buffer. */
static inline int64_t mesh_piece_limit(mesh_type type)
{
    return MESH_PIECE_BYTES / (int64_t)mesh_type_size(type);
}

#endif
