/* The transformer's formulas for one element. Every back end uses these. */
#ifndef MESH_KERNELS_LM_FORMULAS_H
#define MESH_KERNELS_LM_FORMULAS_H

#include "kernels/lm/stage.h"
#include "ref/activation.h"

/** A token outside this rank's table gives zeros, until its owner sends the row. */
MESH_FUNCTION float mesh_embedded(const mesh_step *step, const mesh_stage *stage, int row, int term)
{
    int token = step->entries[row].token - stage->first_token;
    if (token < 0 || token >= stage->n) return 0;
    MESH_GLOBAL const float *tokens = step->parameters + stage->weights;
    MESH_GLOBAL const float *positions = step->parameters + stage->bias;
    return mesh_canonical_f32(
        tokens[mesh_weight_index(step->panel, stage->k, token, term)] +
        positions[mesh_weight_index(step->panel, stage->k, step->entries[row].position, term)]);
}

MESH_FUNCTION float mesh_normalized(float x, float mean, float deviation, float gain, float shift)
{
    return (x - mean) / deviation * gain + shift;
}

/** Turns a product's sum into an output. Pass +0 for no bias, and -0 for no residual. */
MESH_FUNCTION float mesh_finished(float sum, float bias, int activation, float residual)
{
    return mesh_canonical_f32(mesh_activate(activation, sum + bias) + residual);
}

/** Stores one term of a row's key and value for a head. */
MESH_FUNCTION void mesh_remember(const mesh_step *step, const mesh_stage *stage, int row, int head,
                                 int term, float key, float value)
{
    MESH_GLOBAL float *cache = step->cache + mesh_head_start(step, stage, row, head);
    int position = step->entries[row].position, pitch = mesh_aligned(stage->k);
    cache[stage->weights + mesh_key_index(step->key_group, pitch, position, term)] = key;
    cache[stage->bias + position * pitch + term] = value;
}

enum mesh_head_part { MESH_QUERY, MESH_KEY, MESH_VALUE };

MESH_FUNCTION MESH_GLOBAL float *mesh_head_input(const mesh_step *step, const mesh_stage *stage,
                                                 int row, int head, int part)
{
    return mesh_cell(step, row, stage->in_layer,
                     stage->in + part * mesh_aligned(stage->n * stage->k) + head * stage->k);
}

/** The upper levels of a nested sum of up to 32768 terms. Start from zeros. */
typedef struct mesh_nest {
    float closed, open;
} mesh_nest;

/** Adds the total of run number `run`. */
MESH_FUNCTION void mesh_nest_add(mesh_nest *nest, int run, float total)
{
    nest->open = nest->open + total;
    if (run % MESH_RUN != MESH_RUN - 1) return;
    nest->closed = nest->closed + nest->open;
    nest->open = 0;
}

MESH_FUNCTION float mesh_nest_total(mesh_nest nest)
{
    return nest.closed + nest.open;
}

#endif
