/* Device code: what all kernels of this family share. */
#ifndef MESH_KERNELS_LM_STEP_H
#define MESH_KERNELS_LM_STEP_H

#include "kernels/lm/formulas.h"
#include "rt/handover.h"

#define MESH_STEP_PARAMETERS                                                             \
    MESH_GLOBAL const mesh_stage *stages, int first_stage,                               \
        MESH_GLOBAL const mesh_step_entry *entries, MESH_GLOBAL const float *parameters, \
        MESH_GLOBAL float *cache, MESH_GLOBAL float *sheet, MESH_GLOBAL float *logits,   \
        int64_t pitch, int64_t cache_positions, int layer_pitch, int rows, int picks, int groups

/** Declares `step`, from those parameters. */
#define MESH_STEP                                                                   \
    const mesh_step step = {entries, parameters,      cache,         sheet, logits, \
                            pitch,   cache_positions, layer_pitch,   rows,  picks,  \
                            groups,  MESH_PANEL,      MESH_KEY_GROUP}

/** Adds four more terms to an exact sum. */
MESH_FUNCTION float mesh_add_products(float sum, mesh_quad a, mesh_quad b)
{
    return sum + a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2] + a.at[3] * b.at[3];
}

#endif
