#include "kernels/gemm/scale.h"
#include "kernels/gemm/tile.h"

/* Each matrix is a buffer, an offset and a leading dimension. `carried` may be null, or C itself.
 */
MESH_KERNEL void gemm(mesh_launch launch, int64_t m, int64_t n, int64_t k, mesh_real alpha,
                      mesh_real beta, MESH_GLOBAL const mesh_real *a, int64_t a_offset, int64_t lda,
                      MESH_GLOBAL const mesh_real *b, int64_t b_offset, int64_t ldb,
                      MESH_GLOBAL mesh_real *c, int64_t c_offset, int64_t ldc,
                      MESH_GLOBAL const mesh_real *carried, int64_t carried_offset,
                      int64_t ld_carried)
{
    MESH_CTX(ctx, launch);
    mesh_tile tile;
    mesh_tile_begin(ctx, &tile, ctx->block, m, n);
    if (MESH_TILE_PREFETCH) {
        mesh_tile_prefetch(ctx, &tile, k, a + a_offset, lda, b + b_offset, ldb);
        mesh_await_earlier_kernels(ctx);
    }

    if (carried) {
        MESH_TILE_EACH (&tile, out)
            *out.sum = carried[carried_offset + out.row * ld_carried + out.col];
    }
    mesh_tile_accumulate(ctx, &tile, k, a + a_offset, lda, b + b_offset, ldb);

    c += c_offset;
    MESH_TILE_EACH (&tile, out)
        *out.sum = mesh_scale(alpha, *out.sum, beta, &c[out.row * ldc + out.col]);
    mesh_tile_store(&tile, c, ldc);
}
