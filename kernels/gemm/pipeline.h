/*
 * Device code: a tile's main loop. Slabs pass through a ring in shared memory, and from there, a
 * step at a time, through registers into the sums. Part of kernels/gemm/tile.h.
 */
#ifndef MESH_KERNELS_GEMM_PIPELINE_H
#define MESH_KERNELS_GEMM_PIPELINE_H

#include "kernels/gemm/slab.h"

#define MESH_PIPELINE_STAGE_BYTES (MESH_TILE_A_BYTES + MESH_TILE_B_BYTES)
#define MESH_PIPELINE_BYTES (MESH_TILE_STAGES * MESH_PIPELINE_STAGE_BYTES)
#define MESH_PIPELINE_STEPS (MESH_TILE_K / MESH_SLAB_STEP)

/* Reads run this many steps ahead of the adds: enough arithmetic to cover a read's latency. */
#define MESH_PIPELINE_AHEAD \
    (MESH_TILE_A_PER_THREAD * MESH_TILE_B_PER_THREAD <= 4 && MESH_PIPELINE_STEPS % 4 == 0 ? 4 : 1)

#if MESH_TILE_HAS_LONG_SUMS
typedef int64_t mesh_term_count;
#else
typedef int32_t mesh_term_count;
#endif

/* What a thread multiplies in one step. */
typedef struct mesh_factors {
    mesh_real a[MESH_TILE_A_PER_THREAD][MESH_SLAB_STEP], b[MESH_TILE_B_PER_THREAD][MESH_SLAB_STEP];
} mesh_factors;

typedef struct mesh_pipeline {
    mesh_shared ring;
    mesh_term_count terms_to_copy; /* negative once the copies have passed the end */
    mesh_copier a_copier, b_copier;
    int a_start, b_start; /* where this thread reads in a slab */
    mesh_factors ahead[MESH_PIPELINE_AHEAD];
} mesh_pipeline;

/* Short sums overlap the next kernel's prefetch. Longer ones would evict it before its use. */
MESH_FUNCTION bool mesh_is_short(int64_t k)
{
    return k <= 4 * MESH_TILE_PREFETCH;
}

MESH_FUNCTION void mesh_pipeline_barrier(const mesh_ctx *ctx)
{
    if (MESH_THREADS == MESH_TILE_COPIERS)
        mesh_barrier(ctx);
    else
        mesh_warps_meet(ctx);
}

/* A stage is named by its first byte in the ring. */
MESH_FUNCTION mesh_shared mesh_pipeline_a_slab(const mesh_pipeline *pipeline, int stage)
{
    return mesh_shared_part(pipeline->ring, stage, MESH_TILE_A_BYTES);
}

MESH_FUNCTION mesh_shared mesh_pipeline_b_slab(const mesh_pipeline *pipeline, int stage)
{
    return mesh_shared_part(pipeline->ring, stage + MESH_TILE_A_BYTES, MESH_TILE_B_BYTES);
}

/* Starts the copies of the next slabs, as one batch. */
MESH_FUNCTION void mesh_pipeline_fill(mesh_pipeline *pipeline, int stage)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    int terms = MESH_TILE_HAS_LONG_SUMS ? mesh_at_most(pipeline->terms_to_copy, MESH_TILE_K)
                                        : (int)pipeline->terms_to_copy;
    mesh_copier_next(a_slab, &pipeline->a_copier, mesh_pipeline_a_slab(pipeline, stage), terms);
    mesh_copier_next(b_slab, &pipeline->b_copier, mesh_pipeline_b_slab(pipeline, stage), terms);
    mesh_copies_commit();
}

MESH_FUNCTION void mesh_pipeline_read(mesh_pipeline *pipeline, int stage, int step)
{
    const mesh_slab a_slab = MESH_SLAB(A), b_slab = MESH_SLAB(B);
    mesh_factors *to = &pipeline->ahead[step % MESH_PIPELINE_AHEAD];
    mesh_slab_read(a_slab, mesh_pipeline_a_slab(pipeline, stage), pipeline->a_start, step, to->a);
    mesh_slab_read(b_slab, mesh_pipeline_b_slab(pipeline, stage), pipeline->b_start, step, to->b);
}

/* Adds steps `first` up to `end`, and reads later ones from `stage`. */
MESH_FUNCTION void mesh_pipeline_add(mesh_pipeline *pipeline,
                                     mesh_real sums[][MESH_TILE_B_PER_THREAD], int stage, int first,
                                     int end)
{
    MESH_UNROLL
    for (int step = first; step < end; step++) {
        const mesh_factors now = pipeline->ahead[step % MESH_PIPELINE_AHEAD];
        mesh_pipeline_read(pipeline, stage, (step + MESH_PIPELINE_AHEAD) % MESH_PIPELINE_STEPS);
        MESH_UNROLL
        for (int t = 0; t < MESH_SLAB_STEP; t++) {
            MESH_UNROLL
            for (int i = 0; i < MESH_TILE_A_PER_THREAD; i++) {
                MESH_UNROLL
                for (int j = 0; j < MESH_TILE_B_PER_THREAD; j++)
                    sums[i][j] = sums[i][j] + now.a[i][t] * now.b[j][t]; /* two roundings */
            }
        }
    }
}

/*
 * Warps run in step, so none hides another's waits. The loop therefore has no branch once `adds`
 * and `copies` are constants, and its reads stay ahead of the adds across the barrier too.
 */
MESH_FUNCTION void mesh_pipeline_run(const mesh_ctx *ctx, mesh_pipeline *pipeline,
                                     mesh_real sums[][MESH_TILE_B_PER_THREAD], bool adds,
                                     bool copies)
{
    const int in_flight = (MESH_TILE_STAGES - 1) * MESH_TILE_K;
    const int barrier_step = MESH_PIPELINE_STEPS - MESH_PIPELINE_AHEAD,
              fill_step = barrier_step / 4;
    bool is_short = mesh_is_short(pipeline->terms_to_copy);
    int reading = 0, spent = MESH_PIPELINE_BYTES - MESH_PIPELINE_STAGE_BYTES;

    MESH_NO_UNROLL
    for (int stage = 0; stage < spent; stage += MESH_PIPELINE_STAGE_BYTES) {
        if (copies) mesh_pipeline_fill(pipeline, stage);
        pipeline->terms_to_copy -= MESH_TILE_K;
    }
    if (copies) MESH_COPIES_AWAIT(MESH_TILE_STAGES - 2);
    mesh_pipeline_barrier(ctx);
    if (MESH_TILE_PREFETCH && is_short) mesh_admit_next_kernel(ctx);
    MESH_UNROLL
    for (int step = 0; step < MESH_PIPELINE_AHEAD; step++)
        if (adds) mesh_pipeline_read(pipeline, reading, step);

    MESH_NO_UNROLL
    for (; pipeline->terms_to_copy > -in_flight; pipeline->terms_to_copy -= MESH_TILE_K) {
        if (adds) mesh_pipeline_add(pipeline, sums, reading, 0, fill_step);
        if (copies) mesh_pipeline_fill(pipeline, spent);
        if (adds) mesh_pipeline_add(pipeline, sums, reading, fill_step, barrier_step);
        if (copies) MESH_COPIES_AWAIT(MESH_TILE_STAGES - 2);
        mesh_pipeline_barrier(ctx);
        spent = reading;
        reading += MESH_PIPELINE_STAGE_BYTES;
        if (reading == MESH_PIPELINE_BYTES) reading = 0;
        if (adds) mesh_pipeline_add(pipeline, sums, reading, barrier_step, MESH_PIPELINE_STEPS);
    }
    if (MESH_TILE_PREFETCH) mesh_admit_next_kernel(ctx);
    MESH_COPIES_AWAIT(0);
    mesh_pipeline_barrier(ctx); /* the ring is free again */
}

#endif
