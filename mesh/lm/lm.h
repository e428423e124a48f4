/*
 * A language model on a mesh. A token's logits depend on the model and on its sequence so far, and
 * on nothing else: not the devices, the split, the chunks, or the other sequences in a batch.
 */
#ifndef MESH_MESH_LM_LM_H
#define MESH_MESH_LM_LM_H

#include "mesh/lm/model.h"
#include "mesh/mesh.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MESH_USUAL_CHUNK = 512, MESH_MAX_CHUNK = 1 << 13, MESH_MAX_SEQUENCES = 1 << 14 };

typedef struct mesh_lm mesh_lm;

typedef enum mesh_split {
    MESH_SPLIT_LAYERS, /* whole layers, in a ring that starts and ends at rank 0 */
    MESH_SPLIT_TENSOR, /* each layer's outputs and heads */
} mesh_split;

/** All zeros is a valid choice. */
typedef struct mesh_lm_options {
    mesh_split split;
    int chunk;             /* the most tokens in a step; 0 means MESH_USUAL_CHUNK */
    int sequences;         /* that the cache holds; 0 means 1 */
    const int *capacities; /* the most tokens of each; NULL means the model's context */
} mesh_lm_options;

/**
 * Each rank reads its share of the weights into its device, and makes its share of the cache.
 * Collective. The model may be closed afterwards.
 * Errors: MESH_ERR_ARGUMENT, MESH_ERR_FILE, MESH_ERR_MEMORY.
 */
mesh_status mesh_lm_load(mesh_ranks *mesh, const mesh_model *model, const mesh_lm_options *options,
                         mesh_lm **lm_out);

/** Local. Accepts NULL. */
void mesh_lm_free(mesh_lm *lm);

/** Tokens that continue one sequence. */
typedef struct mesh_span {
    int sequence;
    const int32_t *ids;
    int count;  /* 1 or more */
    int logits; /* for how many of the last tokens */
} mesh_span;

/**
 * Runs one step: the spans, each of another sequence, as one batch of at most a chunk. Collective.
 *
 * Bits: those of mesh_ref, in ref/transformer.h.
 * Errors: MESH_ERR_ARGUMENT for an id out of range or a full sequence, which changes nothing.
 *   After any other, the model can only be freed.
 */
mesh_status mesh_lm_run(mesh_lm *lm, const mesh_span *spans, int span_count);

/**
 * On rank 0, returns the latest step's logits: a row of the vocabulary for each token that asked,
 * in the spans' order. They last until the next step. Other ranks get NULL.
 */
const float *mesh_lm_logits(const mesh_lm *lm);

/** Forgets a sequence's tokens after the first `length`. Every rank calls it. Local. */
mesh_status mesh_lm_rewind(mesh_lm *lm, int sequence, int length);

#ifdef __cplusplus
}
#endif

#endif
