/* Where a matrix's elements come from. Any rank can read any window of a source. */
#ifndef MESH_MESH_SOURCE_H
#define MESH_MESH_SOURCE_H

#include "mesh/window.h"
#include "ref/type.h"
#include "rt/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** To write your own, make this the first member of a struct. */
typedef struct mesh_source mesh_source;
struct mesh_source {
    int64_t rows, cols;
    bool by_columns; /* a hint: a column's elements are stored together */
    /* Gives a window's elements as `type`, in row-major order without gaps. */
    mesh_status (*read)(const mesh_source *source, mesh_window window, mesh_type type, void *out);
};

/** Seeded values in [-1, 1), the same in either type: mesh_random_value() of i * cols + j. */
typedef struct mesh_random_source {
    mesh_source source;
    uint64_t seed;
    uint32_t stream;
    int threads; /* to make them with; 1 at first */
} mesh_random_source;

mesh_random_source mesh_random(int64_t rows, int64_t cols, uint64_t seed, uint32_t stream);

#ifdef __cplusplus
}
#endif

#endif
