#include "kernels/gemm/tile.h"

/* y = max(x w + bias, 0). Each block computes one tile of y, and stores it only when finished. */
MESH_KERNEL void dense_relu(mesh_launch launch, int64_t m, int64_t n, int64_t k,
                            MESH_GLOBAL const float *x, MESH_GLOBAL const float *w,
                            MESH_GLOBAL const float *bias, MESH_GLOBAL float *y)
{
    MESH_CTX(ctx, launch);
    mesh_tile tile;
    mesh_tile_begin(ctx, &tile, ctx->block, m, n);
    mesh_tile_accumulate(ctx, &tile, k, x, k, w, n);
    MESH_TILE_EACH (&tile, out)
        y[out.row * n + out.col] = mesh_max_f32(*out.sum + bias[out.col], 0);
}
