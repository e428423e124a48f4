/* The part of a stage that takes each element alone. A block takes one row, of `count` elements. */
#include "kernels/lm/step.h"

MESH_KERNEL void each_element(mesh_launch launch, MESH_STEP_PARAMETERS, int count)
{
    MESH_CTX(ctx, launch);
    MESH_STEP;
    const mesh_stage stage = stages[first_stage];
    int row = (int)ctx->block;
    MESH_GLOBAL float *out = mesh_stage_output(&step, &stage, row);
    MESH_GLOBAL const float *residual = mesh_cell(&step, row, stage.in_layer, stage.residual);

    for (int i = ctx->thread; i < count; i += MESH_THREADS)
        if (stage.operation == MESH_EMBED)
            out[i] = mesh_embedded(&step, &stage, row, i);
        else if (stage.operation == MESH_ATTEND)
            mesh_remember(&step, &stage, row, i / stage.k, i % stage.k,
                          mesh_head_input(&step, &stage, row, 0, MESH_KEY)[i],
                          mesh_head_input(&step, &stage, row, 0, MESH_VALUE)[i]);
        else
            out[i] =
                mesh_finished(out[i], stage.bias == MESH_NONE ? 0 : parameters[stage.bias + i],
                              stage.activation, stage.residual == MESH_NONE ? -0.0F : residual[i]);
}
