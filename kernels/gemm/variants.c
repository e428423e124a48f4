#include "kernels/gemm/variants.h"

#include <math.h>

#include "rt/util.h"

/* A row changes the speed and never a bit. It also serves with m and n exchanged. */
typedef struct variant {
    mesh_type type;
    mesh_tile_shape shape;
    /* Nanoseconds a term on an H100: for a block alone, and for each block of a full unit. */
    double alone, crowded;
} variant;

/* clang-format off */
static const variant variants[] = {
    /*           m    n    k  thread stages unroll blocks staging        copiers prefetch */
    {MESH_F32, {128, 128,  16, 8, 8,   3,    8,    2, MESH_STAGE_BY_TERM,     0,   0}, 150, 145},
    {MESH_F32, { 64,  64,  16, 4, 4,   3,   16,    4, MESH_STAGE_BY_TERM,     0,   0},  45,  41},
    {MESH_F32, { 32,  32,  32, 2, 2,   3,   32,    4, MESH_STAGE_BY_LINE,     0,   0},  18,  15},
    {MESH_F32, { 32,   1, 128, 1, 1,   4,  128,    1, MESH_STAGE_AS_STORED, 128, 256},   4,   5},
    {MESH_F32, {  8,   1, 256, 1, 1,   4,  256,    1, MESH_STAGE_BY_LINE,   128, 512},   2,   2},
    {MESH_F64, {128,  64,   8, 8, 4,   3,    8,    2, MESH_STAGE_BY_TERM,     0,   0}, 150, 145},
    {MESH_F64, { 32,   1,  64, 1, 1,   4,   64,    1, MESH_STAGE_AS_STORED, 128, 128},   4,   5},
};
/* clang-format on */

static mesh_tile_shape exchanged(mesh_tile_shape shape)
{
    mesh_tile_shape other = shape;
    other.m = shape.n;
    other.n = shape.m;
    other.thread_m = shape.thread_n;
    other.thread_n = shape.thread_m;
    return other;
}

bool mesh_tile_variant(mesh_type type, int index, mesh_tile_shape *shape_out)
{
    for (int i = 0; i < MESH_COUNT(variants); i++) {
        mesh_tile_shape shape = variants[i].shape;
        int sides = variants[i].type != type ? 0 : shape.m == shape.n ? 1 : 2;
        if (index >= 0 && index < sides) {
            *shape_out = index ? exchanged(shape) : shape;
            return true;
        }
        index -= sides;
    }
    return false;
}

mesh_tile_shape mesh_tile_pick(mesh_type type, int64_t m, int64_t n, int units)
{
    mesh_tile_shape best = {0};
    double least = INFINITY;
    for (int i = 0; i < 2 * MESH_COUNT(variants); i++) {
        const variant *row = &variants[i / 2];
        mesh_tile_shape shape = i % 2 ? exchanged(row->shape) : row->shape;
        double tiles = (double)mesh_ceil_div(m, shape.m) * (double)mesh_ceil_div(n, shape.n);
        double cost = fmax(row->alone, row->crowded * ceil(tiles / units));
        if (row->type == type && cost < least) {
            least = cost;
            best = shape;
        }
    }
    return best;
}
