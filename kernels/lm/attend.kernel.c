/* A block attends for one group of rows in one head. Their keys and values are in the cache. */
#include "kernels/lm/attention.h"

MESH_KERNEL void attend_groups(mesh_launch launch, MESH_STEP_PARAMETERS)
{
    MESH_CTX(ctx, launch);
    MESH_STEP;
    const mesh_stage stage = stages[first_stage];
    int task = (int)(ctx->blocks - 1 - ctx->block); /* the latest positions take longest */
    mesh_attend(ctx, mesh_shared_take(ctx, MESH_SCRATCH_BYTES), &step, &stage,
                entries[task / stage.n], task % stage.n);
}
