/* A language model's shape, and where its weights come from. Every call is local. */
#ifndef MESH_MESH_LM_MODEL_H
#define MESH_MESH_LM_MODEL_H

#include "mesh/source.h"
#include "ref/activation.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MESH_MAX_VOCABULARY = 1 << 20,
    MESH_MAX_CONTEXT = 1 << 15,
    MESH_MAX_WIDTH = 1 << 14,
    MESH_MAX_HIDDEN = 1 << 16,
    MESH_MAX_HEAD_SIZE = 256,
    MESH_MAX_LAYERS = 1 << 10,
    MESH_MAX_END_TOKENS = 8,
};

typedef struct mesh_model_config {
    int vocabulary, context, width, hidden, layers, heads;
    float epsilon;
    enum mesh_activation activation;
    int end_token_count;
    int32_t end_tokens[MESH_MAX_END_TOKENS];
} mesh_model_config;

typedef struct mesh_model mesh_model;

/**
 * Opens a Hugging Face folder, and checks its config and the shape of every tensor. It reads no
 * weights yet. Errors: MESH_ERR_FILE, also for an option that is not supported; MESH_ERR_MEMORY.
 */
mesh_status mesh_model_open(const char *folder, mesh_model **model_out);

/** Makes a GPT-2 with seeded weights, for tests and timing. Errors: MESH_ERR_ARGUMENT. */
mesh_status mesh_model_generate(mesh_model_config config, uint64_t seed, mesh_model **model_out);

/** Accepts NULL. */
void mesh_model_close(mesh_model *model);

const mesh_model_config *mesh_model_describe(const mesh_model *model);

/** Refuses an id outside the vocabulary. Errors: MESH_ERR_ARGUMENT. */
mesh_status mesh_model_check_ids(const mesh_model_config *config, const int32_t *ids,
                                 int64_t count);

/** Returns whether a token ends a text. */
bool mesh_model_ends_at(const mesh_model_config *config, int32_t id);

typedef enum mesh_role {
    MESH_ATTENTION_NORM,
    MESH_QUERIES_MATRIX,
    MESH_KEYS_MATRIX,
    MESH_VALUES_MATRIX,
    MESH_ATTENTION_OUT,
    MESH_FEED_NORM,
    MESH_FEED_UP,
    MESH_FEED_DOWN,
    MESH_LAYER_ROLES, /* the rest belong to no layer, and are asked for as layer 0 */
    MESH_TOKEN_TABLE = MESH_LAYER_ROLES,
    MESH_POSITION_TABLE,
    MESH_FINAL_NORM,
    MESH_HEAD,
    MESH_ROLES
} mesh_role;

/** A matrix with a row for each output, or a norm, whose gains are its one row. */
typedef struct mesh_part {
    const mesh_source *weights;
    const mesh_source *bias; /* one row, or NULL */
    int rows, cols;
    int first_row;      /* within sources that several parts share */
    bool is_transposed; /* `weights` has a column for each output */
} mesh_part;

/** A head that is tied has the token table's `weights`. */
mesh_part mesh_model_part(const mesh_model *model, int layer, mesh_role role);

/** How rows land in memory. */
typedef struct mesh_part_layout {
    int panel;     /* how many rows are interleaved */
    int64_t pitch; /* elements from one row to the next, if they were not */
    int threads;   /* to read with */
} mesh_part_layout;

/** Each reads `count` rows, or their bias, from `first` on. Errors: MESH_ERR_FILE, MESH_ERR_MEMORY.
 */
mesh_status mesh_part_read(mesh_part part, int first, int count, mesh_part_layout layout,
                           float *out);
mesh_status mesh_part_read_bias(mesh_part part, int first, int count, float *out);

#ifdef __cplusplus
}
#endif

#endif
