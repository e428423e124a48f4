/* Text to token ids and back, by byte-level BPE. Every call is local. */
#ifndef MESH_MESH_LM_TOKENIZER_H
#define MESH_MESH_LM_TOKENIZER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "rt/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MESH_MAX_TEXT_BYTES = 1 << 30 };

/** Never changes once open, so threads may share it. */
typedef struct mesh_tokenizer mesh_tokenizer;

/** Returns whether a folder has any of tokenizer.json, vocab.json and merges.txt. */
bool mesh_tokenizer_exists(const char *folder);

/**
 * Reads a Hugging Face folder's tokenizer.json, or else its vocab.json and merges.txt.
 * Errors: MESH_ERR_FILE, also for an unsupported setting; MESH_ERR_MEMORY.
 */
mesh_status mesh_tokenizer_open(const char *folder, mesh_tokenizer **tokenizer_out);

/** Accepts NULL. */
void mesh_tokenizer_close(mesh_tokenizer *tokenizer);

/** Returns the count of tokens. Their ids start at 0 and have no gaps. */
int32_t mesh_tokenizer_size(const mesh_tokenizer *tokenizer);

/**
 * Turns text, which may be empty or hold NUL bytes, into ids. Special tokens such as
 * <|endoftext|> become their ids. The caller releases *ids_out with free().
 * Errors: MESH_ERR_ARGUMENT for invalid UTF-8 or too long a text; MESH_ERR_MEMORY.
 */
mesh_status mesh_tokenize(const mesh_tokenizer *tokenizer, const char *text, size_t bytes,
                          int32_t **ids_out, int64_t *count_out);

/** Holds back a character until the token that ends it arrives. Starts as all zeros. */
typedef struct mesh_text_stream {
    char held[4];
    int held_bytes;
} mesh_text_stream;

/**
 * Writes the characters that a token completes, with U+FFFD for each bad sequence. An id that the
 * tokenizer lacks writes nothing. The caller flushes `out`. Errors: MESH_ERR_FILE.
 */
mesh_status mesh_text_append(const mesh_tokenizer *tokenizer, mesh_text_stream *stream, int32_t id,
                             FILE *out);

/** Writes U+FFFD if a character is unfinished, and empties the stream. Errors: MESH_ERR_FILE. */
mesh_status mesh_text_finish(mesh_text_stream *stream, FILE *out);

#ifdef __cplusplus
}
#endif

#endif
