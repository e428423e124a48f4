/* Refuses, by name, each Hugging Face setting that would give other ids than ours. */
#ifndef MESH_MESH_LM_TOKENIZER_SETTINGS_H
#define MESH_MESH_LM_TOKENIZER_SETTINGS_H

#include <jansson.h>

#include "rt/status.h"

typedef enum mesh_settings_kind {
    MESH_TOKENIZER_SETTINGS,    /* tokenizer.json */
    MESH_MISSING_BYTE_SETTINGS, /* tokenizer.json, when some byte has no token */
    MESH_CONFIG_SETTINGS,       /* tokenizer_config.json */
    MESH_ADDED_TOKEN_SETTINGS,  /* one added token, in any file */
} mesh_settings_kind;

/** Accepts NULL for an absent file. Errors: MESH_ERR_FILE, MESH_ERR_MEMORY. */
mesh_status mesh_check_tokenizer_settings(mesh_settings_kind kind, const json_t *settings);

#endif
