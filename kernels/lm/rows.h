/*
 * Device code: a stage's input rows in shared memory, and their layer norm.
 *
 * MESH_ROWS rows fit, and a norm is over MESH_WIDTH terms. A spare
 * quad after each run of 32 spreads the runs over the banks.
 */
#ifndef MESH_KERNELS_LM_ROWS_H
#define MESH_KERNELS_LM_ROWS_H

#include "kernels/lm/step.h"

#define MESH_RUN_BYTES (4 * (MESH_RUN + 4))
#define MESH_NORM_RUNS ((MESH_WIDTH + MESH_RUN - 1) / MESH_RUN)
#define MESH_NORM_RUNS_OF_RUNS ((MESH_NORM_RUNS + MESH_RUN - 1) / MESH_RUN)
#define MESH_NORM_TOTALS_BYTES (MESH_NORM_RUNS_OF_RUNS * MESH_RUN_BYTES)
#define MESH_QUADS_AT_ONCE (MESH_ROWS < 4 ? 4 / MESH_ROWS : 1)

typedef struct mesh_rows {
    mesh_shared terms, norm, totals;
} mesh_rows;

/** `terms` has MESH_ROW_BYTES for each row. */
MESH_FUNCTION mesh_rows mesh_rows_begin(mesh_ctx *ctx, mesh_shared terms)
{
    mesh_rows rows = {terms};
    rows.norm = mesh_shared_take(ctx, 8 * mesh_aligned(MESH_WIDTH));
    rows.totals = mesh_shared_take(ctx, 2 * MESH_ROWS * MESH_NORM_TOTALS_BYTES);
    return rows;
}

MESH_FUNCTION int mesh_term_byte(uint32_t term)
{
    return (int)(term / MESH_RUN * MESH_RUN_BYTES + term % MESH_RUN * 4);
}

MESH_FUNCTION mesh_shared mesh_row_of(const mesh_rows *rows, int row)
{
    return mesh_shared_part(rows->terms, row * MESH_ROW_BYTES, MESH_ROW_BYTES);
}

/** Threads from `first_thread` on fetch the stage's norm. It is there after a barrier. */
MESH_FUNCTION void mesh_rows_fetch_norm(const mesh_ctx *ctx, const mesh_rows *rows,
                                        const mesh_step *step, const mesh_stage *stage,
                                        int first_thread)
{
    if (stage->norm == MESH_NONE || ctx->thread < first_thread) return;
    MESH_GLOBAL const mesh_quad *norm =
        (MESH_GLOBAL const mesh_quad *)(step->parameters + stage->norm);
    MESH_NO_UNROLL
    for (int i = ctx->thread - first_thread; i < mesh_aligned(MESH_WIDTH) / 2;
         i += MESH_THREADS - first_thread)
        MESH_AT(mesh_quad, rows->norm, i) = norm[i];
}

/* Returns whether any is pending. Terms past the end are zeros. */
MESH_FUNCTION bool mesh_peek_terms(MESH_GLOBAL const float *input, int term, int k, mesh_quad *seen)
{
    const mesh_quad zeros = {{0, 0, 0, 0}};
    bool is_pending = false;
    *seen = term < k ? mesh_peek_quad(input + term) : zeros;
    MESH_UNROLL
    for (int i = 0; i < 4; i++) {
        if (MESH_HAS_RAGGED_INPUTS && term + i >= k) seen->at[i] = 0;
        is_pending |= mesh_is_pending(seen->at[i]);
    }
    return is_pending;
}

/** Waits for `count` input rows from `first` on, and fills their last runs up with zeros. */
MESH_FUNCTION void mesh_rows_receive(const mesh_ctx *ctx, const mesh_rows *rows,
                                     const mesh_step *step, const mesh_stage *stage, int first,
                                     int count)
{
    const int stride = 4 * MESH_THREADS, end = (stage->k + MESH_RUN - 1) & -MESH_RUN;
    MESH_GLOBAL const float *inputs[MESH_ROWS];
    MESH_UNROLL
    for (int row = 0; row < MESH_ROWS; row++)
        inputs[row] = mesh_stage_input(step, stage, row < count ? first + row : first);

    MESH_NO_UNROLL
    for (int term = 4 * ctx->thread; term < end; term += MESH_QUADS_AT_ONCE * stride) {
        mesh_quad seen[MESH_ROWS * MESH_QUADS_AT_ONCE];
        for (bool is_pending = true; is_pending;) {
            is_pending = false;
            MESH_UNROLL
            for (int i = 0; i < MESH_ROWS * MESH_QUADS_AT_ONCE; i++)
                is_pending |= mesh_peek_terms(inputs[i % MESH_ROWS], term + i / MESH_ROWS * stride,
                                              stage->k, &seen[i]);
        }
        MESH_UNROLL
        for (int i = 0; i < MESH_ROWS * MESH_QUADS_AT_ONCE; i++) {
            int at = term + i / MESH_ROWS * stride;
            if (at < end)
                MESH_AT_BYTE(mesh_quad, mesh_row_of(rows, i % MESH_ROWS), mesh_term_byte(at)) =
                    seen[i];
        }
    }
}

/* Sums the first `count` terms of a run, or their squared distances from `mean`. */
MESH_FUNCTION float mesh_run_total(mesh_shared terms, int run, int count, bool squares, float mean)
{
    float total = 0;
    MESH_UNROLL
    for (int quad = 0; quad < MESH_RUN / 4; quad++) {
        mesh_quad x = MESH_AT_BYTE(mesh_quad, terms, run * MESH_RUN_BYTES + 16 * quad);
        MESH_UNROLL
        for (int i = 0; i < 4; i++)
            if (4 * quad + i < count)
                total = total + (squares ? (x.at[i] - mean) * (x.at[i] - mean) : x.at[i]);
    }
    return total;
}

/* Returns the mean of this thread's row, or its variance. */
MESH_FUNCTION float mesh_rows_average(const mesh_ctx *ctx, const mesh_rows *rows, bool squares,
                                      float mean)
{
    int row = ctx->thread % MESH_ROWS;
    mesh_shared totals = mesh_shared_part(
        rows->totals, (squares * MESH_ROWS + row) * MESH_NORM_TOTALS_BYTES, MESH_NORM_TOTALS_BYTES);
    for (int run = ctx->thread / MESH_ROWS; run < MESH_NORM_RUNS; run += MESH_THREADS / MESH_ROWS) {
        int count = MESH_WIDTH % MESH_RUN ? MESH_WIDTH - run * MESH_RUN : MESH_RUN;
        MESH_AT_BYTE(float, totals, mesh_term_byte(run)) =
            mesh_run_total(mesh_row_of(rows, row), run, count, squares, mean);
    }
    mesh_barrier(ctx);

    float sum = 0;
    MESH_UNROLL
    for (int run = 0; run < MESH_NORM_RUNS_OF_RUNS; run++)
        sum = sum + mesh_run_total(totals, run, MESH_NORM_RUNS - run * MESH_RUN, false, 0);
    return sum / MESH_WIDTH;
}

/** Normalizes the rows that were received. All threads must call, and then meet at a barrier. */
MESH_FUNCTION void mesh_rows_normalize(const mesh_ctx *ctx, const mesh_rows *rows, float epsilon)
{
    mesh_barrier(ctx);
    float mean = mesh_rows_average(ctx, rows, false, 0);
    float deviation = mesh_sqrt(mesh_rows_average(ctx, rows, true, mean) + epsilon);
    mesh_shared row = mesh_row_of(rows, ctx->thread % MESH_ROWS);
    MESH_NO_UNROLL
    for (int term = ctx->thread / MESH_ROWS; term < MESH_WIDTH; term += MESH_THREADS / MESH_ROWS) {
        MESH_LOCAL float *x = &MESH_AT_BYTE(float, row, mesh_term_byte(term));
        *x = mesh_normalized(*x, mean, deviation, MESH_AT(float, rows->norm, term),
                             MESH_AT(float, rows->norm, mesh_aligned(MESH_WIDTH) + term));
    }
}

#endif
