#include "mesh/lm/tokenizer_parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "rt/util.h"

/* Unicode's White_Space. PCRE2's \s also takes U+180E, and its \p{White_Space} needs 10.40. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"

/* Each matches at least one character at the start of any text. */
static const char *const piece_patterns[] = {
    [MESH_PRE_GPT2] = "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^" SPACE "\\p{L}\\p{N}]+"
                      "|[" SPACE "]+(?![^" SPACE "])|[" SPACE "]+",
};

static mesh_status compile(const char *pattern, pcre2_code **code_out)
{
    int error;
    PCRE2_SIZE offset;
    *code_out = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                              PCRE2_UTF | PCRE2_ANCHORED, &error, &offset, NULL);
    if (!*code_out)
        return MESH_FAIL(MESH_ERR_MEMORY, "PCRE2 cannot compile the pattern: error %d", error);
    pcre2_jit_compile(*code_out, PCRE2_JIT_COMPLETE); /* a failure only costs speed */
    return MESH_OK;
}

mesh_status mesh_tokenizer_create(mesh_pre_tokenizer pre_tokenizer, size_t token_count,
                                  size_t merge_count, mesh_tokenizer **tokenizer_out)
{
    mesh_tokenizer *tokenizer = *tokenizer_out = calloc(1, sizeof *tokenizer);
    if (tokenizer) tokenizer->tokens = calloc(token_count, sizeof(mesh_token));
    if (!tokenizer || !tokenizer->tokens) return mesh_out_of_memory();
    tokenizer->token_count = (int32_t)token_count;
    mesh_status status = mesh_bpe_init(&tokenizer->bpe, merge_count);
    if (status != MESH_OK) return status;
    return compile(piece_patterns[pre_tokenizer], &tokenizer->piece_pattern);
}

int32_t mesh_tokenizer_size(const mesh_tokenizer *tokenizer)
{
    return tokenizer->token_count;
}

void mesh_tokenizer_close(mesh_tokenizer *tokenizer)
{
    if (!tokenizer) return;
    for (int32_t id = 0; id < tokenizer->token_count; id++)
        free(tokenizer->tokens[id].text);
    free(tokenizer->tokens);
    mesh_bpe_free(&tokenizer->bpe);
    pcre2_code_free(tokenizer->piece_pattern);
    mesh_trie_free(&tokenizer->verbatim);
    mesh_trie_free(&tokenizer->normalized);
    free(tokenizer);
}

/* Visible Latin-1 characters spell their own bytes, and U+0100 onward spell the others in order. */
static int byte_spelled_by(int character)
{
    static const struct {
        int first, last, byte;
    } ranges[] = {{'!', '~', '!'},   {0xA1, 0xAC, 0xA1},   {0xAE, 0xFF, 0xAE},
                  {0x100, 0x120, 0}, {0x121, 0x142, 0x7F}, {0x143, 0x143, 0xAD}};
    for (int i = 0; i < MESH_COUNT(ranges); i++)
        if (character >= ranges[i].first && character <= ranges[i].last)
            return ranges[i].byte + character - ranges[i].first;
    return MESH_ABSENT;
}

/* Returns whether every character of `spelling`, which is valid UTF-8, stands for a byte. */
static bool unspell(const char *spelling, mesh_token *token)
{
    for (const uint8_t *at = (const uint8_t *)spelling; *at;) {
        int character = *at++;
        if (character >= 0xE0) return false;
        if (character >= 0x80) character = (character & 0x1F) << 6 | (*at++ & 0x3F);
        int byte = byte_spelled_by(character);
        if (byte == MESH_ABSENT) return false;
        token->text[token->bytes++] = (char)byte;
    }
    return true;
}

mesh_status mesh_tokenizer_define(mesh_tokenizer *tokenizer, int64_t id, const char *spelling,
                                  bool is_in_vocab)
{
    if (id < 0 || id >= tokenizer->token_count)
        return MESH_FAIL(MESH_ERR_FILE, "the id of '%.80s' is not a number from 0 to %d", spelling,
                         tokenizer->token_count - 1);
    mesh_token *token = &tokenizer->tokens[id];
    if (token->text)
        return MESH_FAIL(MESH_ERR_FILE, "'%.80s' has the id %" PRId64 ", as another token does",
                         spelling, id);
    token->text = strdup(spelling);
    if (!token->text) return mesh_out_of_memory();

    if (!unspell(spelling, token)) { /* then Hugging Face decodes it as written */
        token->bytes = (int32_t)strlen(spelling);
        memcpy(token->text, spelling, token->bytes);
    } else if (is_in_vocab && token->bytes == 1) {
        tokenizer->bpe.byte_ids[(uint8_t)*token->text] = (int32_t)id;
    }
    return MESH_OK;
}

mesh_status mesh_tokenizer_add_merge(mesh_tokenizer *tokenizer, int32_t left, int32_t right,
                                     int32_t joined)
{
    tokenizer->tokens[joined].is_made = true;
    return mesh_bpe_add_merge(&tokenizer->bpe, left, right, joined);
}

mesh_status mesh_tokenizer_add_token(mesh_tokenizer *tokenizer, int32_t id, const char *content,
                                     bool is_normalized)
{
    if (strlen(content) > MESH_MAX_ADDED_TOKEN_BYTES)
        return MESH_FAIL(MESH_ERR_FILE, "the added token %d has %zu bytes, and the limit is %d", id,
                         strlen(content), MESH_MAX_ADDED_TOKEN_BYTES);
    tokenizer->tokens[id].is_made = true;
    return mesh_trie_add(is_normalized ? &tokenizer->normalized : &tokenizer->verbatim, content,
                         id);
}

mesh_status mesh_tokenizer_check_merges(const mesh_tokenizer *tokenizer)
{
    mesh_status status = MESH_OK;
    for (int32_t id = 0; id < tokenizer->token_count && status == MESH_OK; id++) {
        const mesh_token *token = &tokenizer->tokens[id];
        int32_t parts[256]; /* a cut loses short tokens too */
        int64_t count = 0;
        if (token->is_made || token->bytes > MESH_COUNT(parts)) continue;
        status = mesh_bpe_encode(&tokenizer->bpe, token->text, token->bytes, parts, &count);
        if (count == 2)
            status = MESH_FAIL(MESH_ERR_FILE,
                               "no merge makes token %d: the file is cut short, or is another "
                               "vocabulary's",
                               id);
    }
    return status;
}
