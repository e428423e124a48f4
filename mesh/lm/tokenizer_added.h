/* Gathers the added and special tokens, which Hugging Face spreads over four files. */
#ifndef MESH_MESH_LM_TOKENIZER_ADDED_H
#define MESH_MESH_LM_TOKENIZER_ADDED_H

#include "mesh/lm/tokenizer_files.h"

/**
 * Fills an empty JSON object with `content: {"id": integer, "file": name, "normalized": boolean}`.
 * Errors: MESH_ERR_FILE, MESH_ERR_MEMORY.
 */
mesh_status mesh_gather_added_tokens(const mesh_tokenizer_files *files, json_t *added);

/** Returns the id that a JSON value holds, or a negative number. */
static inline json_int_t mesh_json_id(const json_t *value)
{
    return json_is_integer(value) ? json_integer_value(value) : -1;
}

#endif
