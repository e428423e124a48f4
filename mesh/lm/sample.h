/* From a row of logits to a token, defined down to the tie. Every call is local. */
#ifndef MESH_MESH_LM_SAMPLE_H
#define MESH_MESH_LM_SAMPLE_H

#include <stdint.h>

#include "rt/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** All zeros is greedy. */
typedef struct mesh_sampling {
    float temperature; /* 0 takes the largest logit */
    int top_k;         /* 0 keeps all */
    float top_p;       /* up to 1; 0 keeps all */
    uint64_t seed;
} mesh_sampling;

/**
 * Chooses the token for `position`. The same arguments give the same token on any machine.
 * Errors: MESH_ERR_ARGUMENT, also if a logit is NaN or the largest is infinite; MESH_ERR_MEMORY.
 */
mesh_status mesh_sample(const float *logits, int count, mesh_sampling sampling, int64_t position,
                        int32_t *id_out);

/** Gives the natural logarithm of a token's probability at temperature 1. Errors: the same. */
mesh_status mesh_logprob(const float *logits, int count, int32_t id, float *logprob_out);

/** Returns exp(-mean) of one or more log-probabilities. */
float mesh_perplexity(const float *logprobs, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
