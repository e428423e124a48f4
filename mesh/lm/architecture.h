/* A family of models as data: its config.json's keys, and its tensors' names and shapes. */
#ifndef MESH_MESH_LM_ARCHITECTURE_H
#define MESH_MESH_LM_ARCHITECTURE_H

#include "mesh/lm/model.h"

typedef enum mesh_extent {
    MESH_VOCABULARY,
    MESH_CONTEXT_LENGTH,
    MESH_MODEL_WIDTH,
    MESH_HIDDEN_WIDTH,
    MESH_LAYER_COUNT,
    MESH_HEAD_COUNT,
    MESH_EXTENTS,
    MESH_ONE = MESH_EXTENTS
} mesh_extent;

typedef struct mesh_tensor_form {
    const char *name; /* without ".weight" or ".bias" */
    mesh_extent rows, cols;
    bool has_bias, is_transposed;
    int place, sharers; /* if several parts lie side by side in one tensor */
} mesh_tensor_form;

typedef struct mesh_architecture {
    const char *model_type;
    const char *prefix;       /* that names may start with */
    const char *layer_prefix; /* before a layer's number */
    const char *extent_keys[MESH_EXTENTS], *epsilon_key, *activation_key;
    const char *extent_aliases[MESH_EXTENTS]; /* each wins over its key, or is NULL */
    mesh_model_config usual;   /* where a key is absent; a hidden width of 0 is 4 times the width */
    const char *fixed_options; /* a JSON object: the only values that these keys may have */
    mesh_tensor_form tensors[MESH_ROLES];
} mesh_architecture;

extern const mesh_architecture mesh_gpt2;

/** Returns where the config keeps an extent below MESH_EXTENTS. */
int *mesh_extent_in(mesh_model_config *config, mesh_extent extent);

/** Refuses a shape past the limits. Errors: MESH_ERR_ARGUMENT. */
mesh_status mesh_config_check(const mesh_architecture *architecture, mesh_model_config config);

/** Reads a config.json. `is_tied_out` says whether the head may be left out of the files. */
mesh_status mesh_config_read(const char *path, const mesh_architecture **architecture_out,
                             mesh_model_config *config_out, bool *is_tied_out);

#endif
