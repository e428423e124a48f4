/* The inside of a loaded model: one rank's share of it, and the stages that it runs. */
#ifndef MESH_MESH_LM_SHARD_H
#define MESH_MESH_LM_SHARD_H

#include "kernels/lm/engine.h"
#include "mesh/lm/lm.h"

typedef struct mesh_range {
    int first, count;
} mesh_range;

/** The things that ranks take shares of. */
typedef enum mesh_axis {
    MESH_AXIS_LAYERS,
    MESH_AXIS_VOCABULARY,
    MESH_AXIS_WIDTH,
    MESH_AXIS_HIDDEN,
    MESH_AXIS_HEADS,
    MESH_AXES
} mesh_axis;

/** A layer's columns of the sheet. */
typedef struct mesh_columns {
    int input, heads, mixed, middle, hidden;
} mesh_columns;

typedef struct mesh_sequence {
    int length, capacity, cache_start;
    int64_t latest_step; /* that had a span of it */
} mesh_sequence;

struct mesh_lm {
    mesh_ranks *mesh;
    mesh_model_config config;
    mesh_split split;
    int chunk, sequence_count;
    mesh_sequence *sequences;
    int64_t steps;
    bool is_broken;

    mesh_range (*shares)[MESH_AXES]; /* of every rank; heads are counted in columns */
    mesh_columns columns;
    mesh_engine_plan plan;
    mesh_engine *engine;

    mesh_step_entry *entries;
    mesh_step_size size;
    mesh_buffer *mail, *logits; /* pinned: activations between ranks, and the step's result */
    int logits_room;            /* in rows, the same on every rank */
};

/** Fills in every rank's shares. */
void mesh_lm_cut(mesh_lm *lm);

static inline mesh_range mesh_lm_share(const mesh_lm *lm, mesh_axis axis)
{
    return lm->shares[mesh_rank(lm->mesh)][axis];
}

/** Lays out this rank's stages and parameters. With an engine, it also reads the weights into it.
 */
mesh_status mesh_lm_lay_out(mesh_lm *lm, const mesh_model *model);

/** Runs the step in `entries` on all ranks, and brings its logits to rank 0. Failures are local. */
mesh_status mesh_lm_step(mesh_lm *lm);

#endif
