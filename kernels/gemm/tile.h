/*
 * Device code: one block's tile of an exact product, for the library's kernels and for yours.
 *
 *     mesh_tile tile;
 *     mesh_tile_begin(ctx, &tile, ctx->block, m, n);
 *     mesh_tile_accumulate(ctx, &tile, k, a, lda, b, ldb);
 *     MESH_TILE_EACH (&tile, out)
 *         *out.sum = mesh_canonical(*out.sum + bias[out.col]);
 *     mesh_tile_store(&tile, c, ldc);
 *
 * One thread owns each sum and adds its terms in ascending k, from slab to slab with no subtotals.
 * So the shape changes the speed and never a bit. A GEMV slab is the same code with a thin, deep
 * shape: a few threads sum, and the others only copy, which keeps loads off the chain of adds.
 *
 * mesh_tile_prepare() on the host supplies the MESH_TILE_ constants.
 */
#ifndef MESH_KERNELS_GEMM_TILE_H
#define MESH_KERNELS_GEMM_TILE_H

#include "kernels/gemm/pipeline.h"

#define MESH_TILE_BAND 16 /* tiles that run together share this many rows of tiles in the cache */

/** One thread's part of a tile. */
typedef struct mesh_tile {
    int64_t row, col;     /* of the tile's first output */
    int rows, cols;       /* fewer than the shape's at the product's edges */
    int a_place, b_place; /* which rows and columns are this thread's */
    bool has_outputs;
    mesh_shared ring;
    mesh_real sums[MESH_TILE_A_PER_THREAD][MESH_TILE_B_PER_THREAD];
} mesh_tile;

MESH_FUNCTION void mesh_tile_place(mesh_tile *tile, int thread)
{
    const int down = MESH_TILE_A_THREADS, across = MESH_TILE_B_THREADS;
    if (MESH_THREADS == MESH_TILE_COPIERS && down % 4 == 0 && across % 8 == 0) {
        int warp = thread / 32, warps_across = (across + 7) / 8;
        tile->a_place = warp / warps_across * 4 + mesh_z_of_four(thread);
        tile->b_place = warp % warps_across * 8 + mesh_z_of_eight(thread);
    } else {
        tile->a_place = (down > across ? thread : thread / across) % down;
        tile->b_place = (down > across ? thread / down : thread) % across;
    }
    tile->has_outputs = thread < down * across;
}

/** Moves to tile `index` of an m x n product, with every sum +0. */
MESH_FUNCTION void mesh_tile_move(mesh_tile *tile, int64_t index, int64_t m, int64_t n)
{
    /* A launch has fewer than 2^31 blocks, and 32-bit division is far quicker. */
    uint32_t down = (uint32_t)((m + MESH_TILE_M - 1) / MESH_TILE_M);
    uint32_t across = (uint32_t)((n + MESH_TILE_N - 1) / MESH_TILE_N);
    uint32_t top = (uint32_t)index / MESH_TILE_BAND / across * MESH_TILE_BAND;
    uint32_t height = mesh_at_most(down - top, MESH_TILE_BAND);
    uint32_t in_band = (uint32_t)index - top * across;

    tile->row = (int64_t)(top + in_band % height) * MESH_TILE_M;
    tile->col = (int64_t)(in_band / height) * MESH_TILE_N;
    tile->rows = mesh_at_most(m - tile->row, MESH_TILE_M);
    tile->cols = mesh_at_most(n - tile->col, MESH_TILE_N);
    MESH_UNROLL
    for (int i = 0; i < MESH_TILE_A_PER_THREAD; i++) {
        MESH_UNROLL
        for (int j = 0; j < MESH_TILE_B_PER_THREAD; j++)
            tile->sums[i][j] = 0;
    }
}

/** Takes the tile's shared memory, and moves to tile `index`. */
MESH_FUNCTION void mesh_tile_begin(mesh_ctx *ctx, mesh_tile *tile, int64_t index, int64_t m,
                                   int64_t n)
{
    tile->ring = mesh_shared_take(ctx, MESH_PIPELINE_BYTES);
    mesh_tile_place(tile, ctx->thread);
    mesh_tile_move(tile, index, m, n);
}

/** Hints at the first terms that mesh_tile_accumulate() will read. It reads no buffer itself. */
MESH_FUNCTION void mesh_tile_prefetch(const mesh_ctx *ctx, const mesh_tile *tile, int64_t k,
                                      MESH_GLOBAL const mesh_real *a, int64_t lda,
                                      MESH_GLOBAL const mesh_real *b, int64_t ldb)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    int terms = mesh_at_most(k, mesh_is_short(k) ? MESH_TILE_PREFETCH : MESH_TILE_K);
    if (MESH_TILE_M >= MESH_TILE_N)
        mesh_slab_prefetch(a_slab, ctx->thread, a + mesh_slab_offset(a_slab, lda, tile->row, 0),
                           lda, tile->rows, terms);
    else
        mesh_slab_prefetch(b_slab, ctx->thread, b + mesh_slab_offset(b_slab, ldb, tile->col, 0),
                           ldb, tile->cols, terms);
}

/**
 * Adds k more terms to the tile's sums. All threads of the block must call. `a` and `b` are whole
 * operands, laid out as mesh_tile_prepare() was told, and k is at most the k that it was told.
 */
MESH_FUNCTION void mesh_tile_accumulate(const mesh_ctx *ctx, mesh_tile *tile, int64_t k,
                                        MESH_GLOBAL const mesh_real *a, int64_t lda,
                                        MESH_GLOBAL const mesh_real *b, int64_t ldb)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    int copier = ctx->thread - (MESH_THREADS - MESH_TILE_COPIERS);
    mesh_pipeline pipeline;
    pipeline.ring = tile->ring;
    pipeline.terms_to_copy = k;
    pipeline.a_copier = mesh_copier_begin(a_slab, copier, a, lda, tile->row, tile->rows);
    pipeline.b_copier = mesh_copier_begin(b_slab, copier, b, ldb, tile->col, tile->cols);
    pipeline.a_start = mesh_slab_start(a_slab, ctx->thread, tile->a_place);
    pipeline.b_start = mesh_slab_start(b_slab, ctx->thread, tile->b_place);

    if (MESH_THREADS == MESH_TILE_COPIERS)
        mesh_pipeline_run(ctx, &pipeline, tile->sums, true, true);
    else if (!MESH_WARPS_MAY_PART)
        mesh_pipeline_run(ctx, &pipeline, tile->sums, copier < 0, copier >= 0);
    else if (copier < 0)
        mesh_pipeline_run(ctx, &pipeline, tile->sums, true, false);
    else
        mesh_pipeline_run(ctx, &pipeline, tile->sums, false, true);
}

/** One output of the product. `sum` may be assigned: before the terms, to carry an earlier sum on.
 */
typedef struct mesh_output {
    int64_t row, col;
    mesh_real *sum;
} mesh_output;

/* Ascending, so a thread's outputs end at the first that lies past an edge. */
MESH_FUNCTION bool mesh_tile_has(const mesh_tile *tile, int i, int j)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    return tile->has_outputs &&
           mesh_slab_line(a_slab, 0, i) < tile->rows - mesh_slab_line(a_slab, tile->a_place, 0) &&
           mesh_slab_line(b_slab, 0, j) < tile->cols - mesh_slab_line(b_slab, tile->b_place, 0);
}

MESH_FUNCTION mesh_output mesh_tile_output(mesh_tile *tile, int i, int j)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    int64_t row = tile->row + mesh_slab_line(a_slab, tile->a_place, 0);
    int64_t col = tile->col + mesh_slab_line(b_slab, tile->b_place, 0);
    mesh_output output = {row + mesh_slab_line(a_slab, 0, i), col + mesh_slab_line(b_slab, 0, j),
                          &tile->sums[i][j]};
    return output;
}

/** Runs the next statement for each of this thread's outputs, as the mesh_output `out`. */
/* clang-format off */
#define MESH_TILE_EACH(tile, out)                                                                 \
    MESH_UNROLL for (int i_ = 0; i_ < MESH_TILE_A_PER_THREAD && mesh_tile_has(tile, i_, 0); i_++) \
    MESH_UNROLL for (int j_ = 0; j_ < MESH_TILE_B_PER_THREAD && mesh_tile_has(tile, 0, j_); j_++) \
    for (mesh_output out = mesh_tile_output(tile, i_, j_); (out).sum; (out).sum = 0)
/* clang-format on */

/** Writes this thread's sums to the row-major matrix `c`, 16 bytes at a time where it can. */
MESH_FUNCTION void mesh_tile_store(mesh_tile *tile, MESH_GLOBAL mesh_real *c, int64_t ldc)
{
    const mesh_slab b_slab = MESH_SLAB(B);
    bool is_aligned = ((size_t)(c + tile->col) | ldc * MESH_REAL_BYTES) % 16 == 0;
    if (mesh_slab_group(b_slab) == 1 || !is_aligned ||
        !mesh_tile_has(tile, MESH_TILE_A_PER_THREAD - 1, MESH_TILE_B_PER_THREAD - 1)) {
        MESH_TILE_EACH (tile, out)
            c[out.row * ldc + out.col] = *out.sum;
        return;
    }
    MESH_UNROLL
    for (int i = 0; i < MESH_TILE_A_PER_THREAD; i++) {
        MESH_UNROLL
        for (int j = 0; j + MESH_VECTOR <= MESH_TILE_B_PER_THREAD; j += MESH_VECTOR) {
            mesh_output first = mesh_tile_output(tile, i, j);
            mesh_vector group;
            MESH_UNROLL
            for (int v = 0; v < MESH_VECTOR; v++)
                group.at[v] = first.sum[v];
            *(MESH_GLOBAL mesh_vector *)&c[first.row * ldc + first.col] = group;
        }
    }
}

#endif
