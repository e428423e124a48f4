/* What a tokenizer is made of, and the steps by which a loader of any format builds one. */
#ifndef MESH_MESH_LM_TOKENIZER_PARTS_H
#define MESH_MESH_LM_TOKENIZER_PARTS_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "mesh/lm/bpe.h"
#include "mesh/lm/tokenizer.h"
#include "mesh/lm/trie.h"

/** The search for added tokens may read this far from every byte of a text. */
enum { MESH_MAX_ADDED_TOKEN_BYTES = 256 };

typedef enum mesh_pre_tokenizer { MESH_PRE_GPT2 } mesh_pre_tokenizer;

typedef struct mesh_token {
    char *text; /* any bytes, without a terminator */
    int32_t bytes;
    bool is_made; /* by a merge, or as an added token */
} mesh_token;

struct mesh_tokenizer {
    /* Added tokens. Hugging Face seeks the normalized ones only between the verbatim ones. */
    mesh_trie verbatim, normalized;
    pcre2_code *piece_pattern;
    mesh_bpe bpe;
    mesh_token *tokens; /* by id */
    int32_t token_count;
};

/** Makes a tokenizer whose ids are all undefined. Close it even if this fails. */
mesh_status mesh_tokenizer_create(mesh_pre_tokenizer pre_tokenizer, size_t token_count,
                                  size_t merge_count, mesh_tokenizer **tokenizer_out);

/** Gives a free id its token, spelled as in vocab.json. BPE uses it only if `is_in_vocab`. */
mesh_status mesh_tokenizer_define(mesh_tokenizer *tokenizer, int64_t id, const char *spelling,
                                  bool is_in_vocab);

/** Adds the next merge, of defined ids. */
mesh_status mesh_tokenizer_add_merge(mesh_tokenizer *tokenizer, int32_t left, int32_t right,
                                     int32_t joined);

/** Makes `content` stand for a defined id wherever a text holds it. */
mesh_status mesh_tokenizer_add_token(mesh_tokenizer *tokenizer, int32_t id, const char *content,
                                     bool is_normalized);

/** Fails if a token that nothing makes is one merge away, which shows that merges were lost. */
mesh_status mesh_tokenizer_check_merges(const mesh_tokenizer *tokenizer);

#endif
