/*
 * Device code: one block's tile of an exact product, for the library's kernels and for yours.
 *
 *     mesh_tile tile;
 *     mesh_tile_begin(ctx, &tile, ctx->block, m, n);
 *     mesh_tile_accumulate(ctx, &tile, k, a, lda, b, ldb);
 *     MESH_TILE_EACH (&tile, out)
 *         c[out.row * n + out.col] = mesh_canonical(*out.sum + bias[out.col]);
 *
 * One thread owns each sum and adds its terms in ascending k, from slab to slab with no subtotals.
 * So the shape changes the speed and never a bit. A GEMV slab is the same code with a thin, deep
 * shape: a few threads sum, and the others only copy, which keeps loads off the chain of adds.
 *
 * mesh_tile_prepare() on the host supplies the MESH_TILE_ constants.
 */
#ifndef MESH_KERNELS_GEMM_TILE_H
#define MESH_KERNELS_GEMM_TILE_H

#include "kernels/gemm/slab.h"

#define MESH_TILE_SUMMERS (MESH_TILE_A_THREADS * MESH_TILE_B_THREADS)
#define MESH_TILE_STAGE_BYTES (MESH_TILE_A_BYTES + MESH_TILE_B_BYTES)
#define MESH_TILE_BAND 16 /* tiles that run together share this many rows of tiles in the cache */

/** One thread's part of a tile. */
typedef struct mesh_tile {
    int64_t row, col;     /* of the tile's first output */
    int rows, cols;       /* fewer than the shape's at the product's edges */
    int a_place, b_place; /* which rows and columns are this thread's */
    mesh_shared stages;
    mesh_real sums[MESH_TILE_A_PER_THREAD][MESH_TILE_B_PER_THREAD];
} mesh_tile;

MESH_FUNCTION int mesh_at_most(int64_t count, int limit)
{
    return count < limit ? (int)count : limit;
}

/* A warp covers 4 x 8 places in Z order: neighbours that share an address share a load. */
MESH_FUNCTION void mesh_tile_place(mesh_tile *tile, int thread)
{
#if MESH_TILE_A_THREADS % 4 == 0 && MESH_TILE_B_THREADS % 8 == 0
    int warp = thread / 32, warps_across = MESH_TILE_B_THREADS / 8;
    tile->a_place = warp / warps_across * 4 + (thread >> 3 & 2) + (thread >> 1 & 1);
    tile->b_place = warp % warps_across * 8 + (thread >> 1 & 6) + (thread & 1);
#else
    tile->a_place = thread / MESH_TILE_B_THREADS;
    tile->b_place = thread % MESH_TILE_B_THREADS;
#endif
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
    tile->stages = mesh_shared_take(ctx, MESH_TILE_STAGES * MESH_TILE_STAGE_BYTES);
    mesh_tile_place(tile, ctx->thread);
    mesh_tile_move(tile, index, m, n);
}

/** Hints at the first terms that mesh_tile_accumulate() will read. It reads no buffer itself. */
MESH_FUNCTION void mesh_tile_prefetch(const mesh_ctx *ctx, const mesh_tile *tile, int64_t k,
                                      MESH_GLOBAL const mesh_real *a, int64_t lda,
                                      MESH_GLOBAL const mesh_real *b, int64_t ldb)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    int terms = mesh_at_most(k, MESH_TILE_PREFETCH);
    if (MESH_TILE_M >= MESH_TILE_N)
        mesh_slab_prefetch(a_slab, ctx->thread, a + mesh_slab_offset(a_slab, lda, tile->row, 0),
                           lda, tile->rows, terms);
    else
        mesh_slab_prefetch(b_slab, ctx->thread, b + mesh_slab_offset(b_slab, ldb, tile->col, 0),
                           ldb, tile->cols, terms);
}

MESH_FUNCTION mesh_shared mesh_tile_a_stage(const mesh_tile *tile, int stage)
{
    return mesh_shared_part(tile->stages, stage * MESH_TILE_STAGE_BYTES, MESH_TILE_A_BYTES);
}

MESH_FUNCTION mesh_shared mesh_tile_b_stage(const mesh_tile *tile, int stage)
{
    return mesh_shared_part(tile->stages, stage * MESH_TILE_STAGE_BYTES + MESH_TILE_A_BYTES,
                            MESH_TILE_B_BYTES);
}

/* Adds MESH_SLAB_STEP terms to each sum. Each product is rounded before it is added. */
MESH_FUNCTION void mesh_tile_step(mesh_tile *tile, mesh_shared a_lines, mesh_shared b_lines,
                                  int term)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    mesh_real a[MESH_TILE_A_PER_THREAD][MESH_SLAB_STEP], b[MESH_TILE_B_PER_THREAD][MESH_SLAB_STEP];
    mesh_slab_read(a_slab, a_lines, term, a);
    mesh_slab_read(b_slab, b_lines, term, b);
    MESH_UNROLL
    for (int t = 0; t < MESH_SLAB_STEP; t++) {
        MESH_UNROLL
        for (int i = 0; i < MESH_TILE_A_PER_THREAD; i++) {
            MESH_UNROLL
            for (int j = 0; j < MESH_TILE_B_PER_THREAD; j++)
                tile->sums[i][j] = tile->sums[i][j] + a[i][t] * b[j][t];
        }
    }
}

MESH_FUNCTION void mesh_tile_add_slab(mesh_tile *tile, int stage)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    int a_at = mesh_slab_byte(a_slab, mesh_slab_line(a_slab, tile->a_place, 0), 0);
    int b_at = mesh_slab_byte(b_slab, mesh_slab_line(b_slab, tile->b_place, 0), 0);
    MESH_NO_UNROLL
    for (int turn = 0; turn < MESH_TILE_K / MESH_TILE_UNROLL; turn++) {
        mesh_shared a_lines = mesh_shared_from(mesh_tile_a_stage(tile, stage), a_at);
        mesh_shared b_lines = mesh_shared_from(mesh_tile_b_stage(tile, stage), b_at);
        MESH_UNROLL
        for (int term = 0; term < MESH_TILE_UNROLL; term += MESH_SLAB_STEP)
            mesh_tile_step(tile, a_lines, b_lines, term);
        a_at += mesh_slab_byte(a_slab, 0, MESH_TILE_UNROLL);
        b_at += mesh_slab_byte(b_slab, 0, MESH_TILE_UNROLL);
    }
}

MESH_FUNCTION void mesh_tile_copy_slab(const mesh_tile *tile, mesh_copier *a, mesh_copier *b,
                                       int stage, bool whole, int terms)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    mesh_copier_next(a_slab, a, mesh_tile_a_stage(tile, stage), whole, tile->rows, terms);
    mesh_copier_next(b_slab, b, mesh_tile_b_stage(tile, stage), whole, tile->cols, terms);
}

/**
 * Adds k more terms to the tile's sums, in fewer than 2^31 slabs. All threads of the block must
 * call. `a` and `b` are whole operands, laid out as mesh_tile_prepare() was told.
 */
MESH_FUNCTION void mesh_tile_accumulate(const mesh_ctx *ctx, mesh_tile *tile, int64_t k,
                                        MESH_GLOBAL const mesh_real *a, int64_t lda,
                                        MESH_GLOBAL const mesh_real *b, int64_t ldb)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    int copier = ctx->thread - (MESH_THREADS - MESH_TILE_COPIERS);
    mesh_copier a_copier = mesh_copier_begin(a_slab, copier, a, lda, tile->row);
    mesh_copier b_copier = mesh_copier_begin(b_slab, copier, b, ldb, tile->col);
    bool is_inside = tile->rows == MESH_TILE_A_THREADS * MESH_TILE_A_PER_THREAD &&
                     tile->cols == MESH_TILE_B_THREADS * MESH_TILE_B_PER_THREAD;
    int deep_slabs = (int)(k / MESH_TILE_K), slabs = deep_slabs + (k % MESH_TILE_K != 0);
    int whole_slabs = is_inside ? deep_slabs : 0;

    /* Each round refills the stage that the last one summed, and sums the oldest. */
    int stage = 0;
    for (int slab = 0; slab < slabs + MESH_TILE_STAGES - 1; slab++) {
        MESH_COPIES_AWAIT(MESH_TILE_STAGES - 2);
        mesh_barrier(ctx);
        if (copier >= 0 && slab < whole_slabs)
            mesh_tile_copy_slab(tile, &a_copier, &b_copier, stage, true, MESH_TILE_K);
        else if (copier >= 0 && slab < slabs)
            mesh_tile_copy_slab(tile, &a_copier, &b_copier, stage, false,
                                slab < deep_slabs ? MESH_TILE_K : (int)(k % MESH_TILE_K));
        mesh_copies_commit();

        stage = stage == MESH_TILE_STAGES - 1 ? 0 : stage + 1;
        if (ctx->thread < MESH_TILE_SUMMERS && slab >= MESH_TILE_STAGES - 1)
            mesh_tile_add_slab(tile, stage);
    }
}

/** One output of the product. `sum` may be assigned, to carry on from an earlier sum. */
typedef struct mesh_output {
    int64_t row, col;
    mesh_real *sum;
} mesh_output;

/* Ascending, so a thread's outputs end at the first that lies past an edge. */
MESH_FUNCTION bool mesh_tile_has(const mesh_tile *tile, int i, int j)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    return (MESH_THREADS == MESH_TILE_SUMMERS || tile->a_place < MESH_TILE_A_THREADS) &&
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

#endif
