/* Whole jobs on a loaded model. Prompt i takes sequence i from its start. All share the steps. */
#ifndef MESH_MESH_LM_GENERATE_H
#define MESH_MESH_LM_GENERATE_H

#include "mesh/digest.h"
#include "mesh/lm/lm.h"
#include "mesh/lm/sample.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mesh_prompt {
    int32_t *ids;
    int64_t count;
} mesh_prompt;

/** Refuses a prompt that is empty, longer than `most`, or has an id out of range. Local. */
mesh_status mesh_prompt_check(const mesh_model_config *config, mesh_prompt prompt, int64_t most);

/** A row of logits. A prompt's rows come in order. */
typedef struct mesh_prediction {
    int prompt;
    int64_t row;
    const float *logits;
    int32_t next; /* the token that was generated, or that follows in the prompt, or -1 */
} mesh_prediction;

/** It is called on rank 0, where `hear` may be NULL. A failure ends the job on all ranks. */
typedef struct mesh_listener {
    mesh_status (*hear)(void *context, mesh_prediction prediction);
    void *context;
} mesh_listener;

typedef struct mesh_generation {
    int tokens; /* the most to make for each prompt */
    mesh_sampling sampling;
    bool ignores_end; /* goes on after an end-of-text token */
} mesh_generation;

/** Returns the capacity that a prompt's sequence needs: to generate, or with 0 tokens to score. */
int mesh_prompt_capacity(const mesh_model_config *config, int64_t prompt_count, int tokens);

/**
 * Continues each prompt until an end-of-text token, the count of tokens, or its sequence is full.
 * Collective. Errors: MESH_ERR_ARGUMENT for an empty or over-long prompt, or a NaN logit.
 */
mesh_status mesh_lm_generate(mesh_lm *lm, const mesh_prompt *prompts, int count,
                             mesh_generation generation, mesh_listener listener);

/** Gives a row for each token of each prompt, in windows if it passes the context. Collective. */
mesh_status mesh_lm_score(mesh_lm *lm, const mesh_prompt *prompts, int count,
                          mesh_listener listener);

/** Tokens `first` up to `end` of a text, which give its rows from `first_row` on. */
typedef struct mesh_text_window {
    int64_t first, first_row, end;
} mesh_text_window;

/** Returns the window that gives a row. They start half a context apart. */
mesh_text_window mesh_window_for_row(int context, int64_t count, int64_t row);

/**
 * Compares the logits of a text's tokens from `first_row` on with mesh_ref's, on this rank alone.
 * It adds to `check`, whose rows count from `first_row`. A mismatch is not an error.
 */
mesh_status mesh_model_check(const mesh_model *model, mesh_prompt text, int64_t first_row,
                             const float *logits, int threads, mesh_check *check);

/** Returns the multiplications that mesh_model_check() needs. A thread does about 10^9 a second. */
double mesh_model_check_cost(const mesh_model_config *config, int64_t count, int64_t first_row);

#ifdef __cplusplus
}
#endif

#endif
