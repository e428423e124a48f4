#include "kernels/gemm/tile.h"
#include "rt/block.h"

/* Sums a tile in two calls, then counts its outputs in shared memory of its own. */
MESH_KERNEL void halves(mesh_launch launch, int m, int n, int k, MESH_GLOBAL const mesh_real *a,
                        MESH_GLOBAL const mesh_real *b, MESH_GLOBAL mesh_real *c,
                        MESH_GLOBAL int *counts)
{
    MESH_CTX(ctx, launch);
    mesh_tile tile;
    mesh_tile_begin(ctx, &tile, ctx->block, m, n);
    mesh_shared scratch = mesh_shared_take(ctx, MESH_BLOCK_SCRATCH_BYTES);
    mesh_tile_accumulate(ctx, &tile, k / 2, a, k, b, n);
    mesh_tile_accumulate(ctx, &tile, k / 2, a + k / 2, k, b + k / 2 * n, n);

    int count = 0;
    MESH_TILE_EACH (&tile, out) {
        c[out.row * n + out.col] = *out.sum;
        count++;
    }
    count = mesh_block_sum_i32(ctx, scratch, count);
    if (ctx->thread == 0) counts[ctx->block] = count;
}
