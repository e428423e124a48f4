/* A block normalizes one input row of a stage, into column `out` of the sheet. */
#include "kernels/lm/rows.h"

MESH_KERNEL void normalize_rows(mesh_launch launch, MESH_STEP_PARAMETERS, int out)
{
    MESH_CTX(ctx, launch);
    MESH_STEP;
    const mesh_stage stage = stages[first_stage];
    int row = (int)ctx->block;
    mesh_rows input = mesh_rows_begin(ctx, mesh_shared_take(ctx, MESH_SCRATCH_BYTES));
    mesh_rows_fetch_norm(ctx, &input, &step, &stage, 0);
    mesh_rows_receive(ctx, &input, &step, &stage, row, 1);
    mesh_rows_normalize(ctx, &input, stage.scalar);

    /* Each thread takes the terms that it normalized itself. */
    for (int term = ctx->thread; term < MESH_WIDTH; term += MESH_THREADS)
        *mesh_cell(&step, row, 0, out + term) =
            MESH_AT_BYTE(float, input.terms, mesh_term_byte(term));
}
