#include "kernels/gemm/variants.h"

#include <math.h>

#include "rt/util.h"

/* A row changes the speed and never a bit. It also serves with m and n exchanged. */
typedef struct variant {
    mesh_type type;
    mesh_tile_shape shape;
    /* Nanoseconds a term on an H200: for a block alone, and for each block of a full unit. */
    double alone, crowded;
    int idle_terms; /* a block's start and end, in terms, where no other block hides them */
} variant;

/* clang-format off */
static const variant variants[] = {
    /*            m    n    k  thread stages blocks staging          copiers prefetch */
    {MESH_F32, {128, 256,   8, 8, 16,   4,   1, MESH_STAGE_BY_TERM,     0,   0}, 297,  297, 48},
    {MESH_F32, { 64, 128,   8, 8,  8,   4,   3, MESH_STAGE_BY_TERM,     0,   0},  82.5, 75.7},
    {MESH_F32, { 64, 128,  16, 4,  8,   4,   2, MESH_STAGE_BY_TERM,     0,   0},  79.4, 77.6},
    {MESH_F32, { 64,  64,  16, 4,  4,   4,   3, MESH_STAGE_BY_TERM,     0,   0},  43.0, 41.1},
    {MESH_F32, { 32,  64,  32, 4,  4,   3,   4, MESH_STAGE_BY_TERM,     0,   0},  23.6, 21.0},
    {MESH_F32, { 16,  32,  64, 1,  4,   3,   2, MESH_STAGE_AS_STORED, 128,   0},   8.4,  8.1},
    {MESH_F32, {  8, 128,  32, 8,  1,   4,   1, MESH_STAGE_AS_STORED, 128,  32},  14.5, 15.8},
    {MESH_F32, {  8,  32,  64, 2,  1,   4,   2, MESH_STAGE_AS_STORED, 128, 128},   5.0,  5.0},
    {MESH_F32, {  8,   8, 128, 1,  1,   6,   1, MESH_STAGE_AS_STORED,  64, 768},   3.0,  3.0},
    {MESH_F32, {  4,  32, 128, 1,  1,   4,   1, MESH_STAGE_AS_STORED, 128, 768},   3.7,  4.7},
    {MESH_F32, {  1, 128,  32, 1,  1,   4,   1, MESH_STAGE_AS_STORED, 256,  32},  10.5, 15.2},
    {MESH_F32, {  1,  64, 128, 1,  1,   4,   1, MESH_STAGE_AS_STORED, 256, 128},   5.5,  7.9},
    {MESH_F32, {  1,  32, 128, 1,  1,   4,   1, MESH_STAGE_AS_STORED,  96, 768},   2.8,  4.4},
    {MESH_F32, {  1,   8, 128, 1,  1,   6,   1, MESH_STAGE_AS_STORED,  96, 768},   2.5,  2.5},

    {MESH_F64, {128, 128,   8, 8,  8,   4,   1, MESH_STAGE_BY_TERM,     0,   0}, 270,  270, 32},
    {MESH_F64, { 64,  64,  16, 4,  4,   3,   2, MESH_STAGE_BY_TERM,     0,   0},  72.0, 70.6},
    {MESH_F64, { 32,  32,  16, 2,  4,   4,   4, MESH_STAGE_BY_TERM,     0,   0},  21.5, 20.1},
    {MESH_F64, {  4,  32,  64, 1,  1,   4,   1, MESH_STAGE_AS_STORED, 128, 256},   8.0,  9.0},
    {MESH_F64, {  1,  32,  64, 1,  1,   5,   1, MESH_STAGE_AS_STORED,  96, 256},   6.5,  8.3},
    {MESH_F64, {  1,   8,  64, 1,  1,   6,   1, MESH_STAGE_AS_STORED,  96, 256},   5.3,  2.7},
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

mesh_tile_shape mesh_tile_pick(const mesh_product *product, int units)
{
    mesh_tile_shape best = {0};
    double least = INFINITY;
    for (int i = 0; i < 2 * MESH_COUNT(variants); i++) {
        const variant *row = &variants[i / 2];
        mesh_tile_shape shape = i % 2 ? exchanged(row->shape) : row->shape;
        double tiles =
            (double)mesh_ceil_div(product->m, shape.m) * (double)mesh_ceil_div(product->n, shape.n);
        double terms = (double)product->k + 1 + row->idle_terms;
        double cost = terms * fmax(row->alone, row->crowded * ceil(tiles / units));
        if (row->type == product->type && cost < least) {
            least = cost;
            best = shape;
        }
    }
    return best;
}
