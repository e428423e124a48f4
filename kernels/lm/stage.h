/*
 * A transformer as a list of stages, and the tokens of one step. Valid as host C and device code.
 *
 * Stages pass activations through a sheet, which has a row for each token of the step. Its columns
 * repeat for each layer, or else all layers use the same ones in turn.
 */
#ifndef MESH_KERNELS_LM_STAGE_H
#define MESH_KERNELS_LM_STAGE_H

#include "ref/scalar.h"

enum {
    MESH_NONE = -1,      /* in place of an offset or a column */
    MESH_RUN = 32,       /* terms of a nested sum's run, and positions in a page of the cache */
    MESH_ALIGNMENT = 16, /* elements: of columns, heads and parameters */
    MESH_GROUP_ROWS = 8, /* the most that a group has */
};

enum mesh_operation { MESH_EMBED, MESH_PROJECT, MESH_ATTEND, MESH_PREDICT };

/*
 *            weights           bias               n                    k
 * EMBED      token table       position table     rows of the table    width
 * PROJECT    matrix            added to it        outputs              inputs
 * ATTEND     keys (in cache)   values (in cache)  heads                head size
 * PREDICT    the same as PROJECT, from the picked rows into the logits
 */
typedef struct mesh_stage {
    int64_t weights, bias, norm; /* offsets; the norm's gains are followed by its shifts */
    int32_t operation, activation;
    int32_t n, k;
    int32_t first_token;         /* of the table */
    float scalar;                /* the norm's epsilon, or the scores' scale */
    int32_t in, out, residual;   /* columns of the sheet; queries, keys and values follow in turn */
    int32_t in_layer, out_layer; /* the residual is in the first */
    int32_t share, strip,
        depth; /* a decoding block's outputs: in all, at once, and terms at once */
} mesh_stage;

/** Entry i of a step. It describes row i, logits row i, and group i, as far as each exists. */
typedef struct mesh_step_entry {
    int32_t token, position;
    int32_t cache_start;             /* where the row's sequence begins, in positions */
    int32_t picked_row;              /* that the logits come from */
    int32_t group_start, group_rows; /* adjacent rows of one sequence */
} mesh_step_entry;

/** What the stages of one step work on. */
typedef struct mesh_step {
    MESH_GLOBAL const mesh_step_entry *entries;
    MESH_GLOBAL const float *parameters;
    MESH_GLOBAL float *cache, *sheet, *logits;
    int64_t pitch, cache_positions;
    int32_t layer_pitch, rows, picks, groups;
    int32_t panel, key_group; /* see mesh_weight_index() and mesh_key_index() */
} mesh_step;

MESH_FUNCTION int mesh_aligned(int count)
{
    return (count + MESH_ALIGNMENT - 1) & -MESH_ALIGNMENT;
}

MESH_FUNCTION MESH_GLOBAL float *mesh_cell(const mesh_step *step, int row, int layer, int col)
{
    return step->sheet + row * step->pitch + (layer * step->layer_pitch + col);
}

MESH_FUNCTION int mesh_stage_rows(const mesh_step *step, const mesh_stage *stage)
{
    return stage->operation == MESH_PREDICT ? step->picks : step->rows;
}

MESH_FUNCTION MESH_GLOBAL float *mesh_stage_input(const mesh_step *step, const mesh_stage *stage,
                                                  int row)
{
    if (stage->operation == MESH_PREDICT) row = step->entries[row].picked_row;
    return mesh_cell(step, row, stage->in_layer, stage->in);
}

MESH_FUNCTION MESH_GLOBAL float *mesh_stage_output(const mesh_step *step, const mesh_stage *stage,
                                                   int row)
{
    if (stage->operation == MESH_PREDICT) return step->logits + (int64_t)row * stage->n;
    return mesh_cell(step, row, stage->out_layer, stage->out);
}

/** A matrix is a list of panels, each of which interleaves the k weights of `panel` outputs. */
MESH_FUNCTION int64_t mesh_weight_index(int panel, int k, int output, int term)
{
    return ((int64_t)(output / panel) * mesh_aligned(k) + term) * panel + output % panel;
}

/** A head's values lie position by position. Its keys lie in pages, with `group` terms adjacent. */
MESH_FUNCTION int mesh_key_index(int group, int head_pitch, int position, int term)
{
    int page = position & -MESH_RUN;
    return page * head_pitch + term / group * group * MESH_RUN + (position - page) * group +
           term % group;
}

/** Returns how far into a stage's keys, or its values, those of a row's sequence begin. */
MESH_FUNCTION int64_t mesh_head_start(const mesh_step *step, const mesh_stage *stage, int row,
                                      int head)
{
    return (head * step->cache_positions + step->entries[row].cache_start) * mesh_aligned(stage->k);
}

#endif
