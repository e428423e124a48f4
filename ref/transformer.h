/* mesh_ref's GPT-2. It takes one layer at a time, so that a check never holds a whole model. */
#ifndef MESH_REF_TRANSFORMER_H
#define MESH_REF_TRANSFORMER_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mesh_ref_shape {
    int width, hidden, heads;
    float epsilon;
    int activation; /* an enum mesh_activation */
    int threads;    /* to compute with */
} mesh_ref_shape;

/** A matrix with a row for each output, or a norm's gains. Then the bias or shifts, or NULL. */
typedef struct mesh_ref_weights {
    float *weights, *bias;
} mesh_ref_weights;

typedef struct mesh_ref_layer {
    mesh_ref_weights attention_norm, query, key, value, attention_out, feed_norm, feed_up,
        feed_down;
} mesh_ref_layer;

/** Makes a row of x from a token's and a position's. */
void mesh_ref_embed(const mesh_ref_shape *shape, const float *token, const float *position,
                    float *x);

/** Takes `count` rows of x, from position 0 on, through a layer. Returns false without memory. */
bool mesh_ref_apply_layer(const mesh_ref_shape *shape, const mesh_ref_layer *layer, int count,
                          float *x);

/** Gives `outputs` logits for each of `count` rows of x. Returns false without memory. */
bool mesh_ref_predict(const mesh_ref_shape *shape, mesh_ref_weights norm, mesh_ref_weights head,
                      int outputs, int count, const float *x, float *logits);

#ifdef __cplusplus
}
#endif

#endif
