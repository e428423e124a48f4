/* A Hugging Face folder's tokenizer files, as JSON. Messages start with a file's bare name. */
#ifndef MESH_MESH_LM_TOKENIZER_FILES_H
#define MESH_MESH_LM_TOKENIZER_FILES_H

#include <jansson.h>
#include <stdbool.h>

#include "rt/status.h"

enum { MESH_MAX_TOKENIZER_FILE_BYTES = 32 << 20 };

typedef struct mesh_tokenizer_file {
    const char *name;
    json_t *json; /* NULL if the file is absent */
} mesh_tokenizer_file;

typedef struct mesh_tokenizer_files {
    mesh_tokenizer_file tokenizer, config, special_tokens, added_tokens;
    mesh_tokenizer_file vocab, merges; /* parts of tokenizer.json, or else files of their own */
} mesh_tokenizer_files;

/** Fills `files`, which starts as all zeros. Free it even if this fails. */
mesh_status mesh_tokenizer_files_read(const char *folder, mesh_tokenizer_files *files);

void mesh_tokenizer_files_free(mesh_tokenizer_files *files);

/** Returns `status`. If that is a failure, its message now starts with the file's name. */
static inline mesh_status mesh_in_file(const char *name, mesh_status status)
{
    return status == MESH_OK ? MESH_OK : MESH_FAIL(status, "%s: %s", name, mesh_error());
}

#endif
