/* A rectangle of a matrix. */
#ifndef MESH_MESH_WINDOW_H
#define MESH_MESH_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mesh_window {
    int64_t row, col, rows, cols;
} mesh_window;

bool mesh_window_is_empty(mesh_window window);
bool mesh_window_contains(mesh_window outer, mesh_window inner);
mesh_window mesh_window_overlap(mesh_window a, mesh_window b);
mesh_window mesh_window_transposed(mesh_window window);

/** Returns how many elements lie before `inner` when `outer` is stored with rows `ld` apart. */
int64_t mesh_window_offset(mesh_window outer, int64_t ld, mesh_window inner);

/**
 * Steps through `whole` in row-major order, in pieces of at most `limit` elements:
 *
 *     for (mesh_window piece = {0}; mesh_window_next(whole, limit, &piece);)
 */
bool mesh_window_next(mesh_window whole, int64_t limit, mesh_window *piece);

#ifdef __cplusplus
}
#endif

#endif
