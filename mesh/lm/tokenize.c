/* Text to ids: cut out the added tokens, split the rest into pieces, and merge each piece. */
#include <stdlib.h>

#include "mesh/lm/tokenizer_parts.h"
#include "mesh/lm/utf8.h"
#include "rt/util.h"

typedef struct encoding {
    const mesh_tokenizer *tokenizer;
    pcre2_match_data *match;
    int32_t *ids;
    int64_t count;
} encoding;

typedef mesh_status encoder(encoding *out, const char *text, size_t bytes);

static mesh_status encode_pieces(encoding *out, const char *text, size_t bytes)
{
    mesh_status status = MESH_OK;
    for (size_t start = 0, end; start < bytes && status == MESH_OK; start = end) {
        /* PCRE2's own check would read all the rest of the text for every piece. */
        int result = pcre2_match(out->tokenizer->piece_pattern, (PCRE2_SPTR)text, bytes, start,
                                 PCRE2_NO_UTF_CHECK, out->match, NULL);
        if (result < 0)
            return MESH_FAIL(MESH_ERR_MEMORY, "PCRE2 cannot split the text: error %d", result);
        end = pcre2_get_ovector_pointer(out->match)[1];
        status = mesh_bpe_encode(&out->tokenizer->bpe, text + start, (int32_t)(end - start),
                                 out->ids, &out->count);
    }
    return status;
}

static mesh_status encode_around(const mesh_trie *added, encoder *encode_between, encoding *out,
                                 const char *text, size_t bytes)
{
    while (bytes > 0) {
        mesh_trie_match match = mesh_trie_find(added, text, bytes);
        mesh_status status = encode_between(out, text, match.start);
        if (status != MESH_OK) return status;
        if (match.id != MESH_ABSENT) out->ids[out->count++] = match.id;
        text += match.end;
        bytes -= match.end;
    }
    return MESH_OK;
}

static mesh_status encode_normalized(encoding *out, const char *text, size_t bytes)
{
    return encode_around(&out->tokenizer->normalized, encode_pieces, out, text, bytes);
}

static mesh_status check_text(const char *text, size_t bytes)
{
    if (bytes > MESH_MAX_TEXT_BYTES)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the text has %zu bytes, and the limit is %d", bytes,
                         MESH_MAX_TEXT_BYTES);
    size_t valid = mesh_utf8_valid_bytes(text, bytes);
    if (valid == bytes) return MESH_OK;
    return MESH_FAIL(MESH_ERR_ARGUMENT, "the text has invalid UTF-8 at byte offset %zu", valid);
}

mesh_status mesh_tokenize(const mesh_tokenizer *tokenizer, const char *text, size_t bytes,
                          int32_t **ids_out, int64_t *count_out)
{
    mesh_status status = check_text(text, bytes);
    if (status != MESH_OK) return status;

    /* No token is shorter than a byte, and pages that stay untouched cost nothing. */
    encoding out = {.tokenizer = tokenizer,
                    .match = pcre2_match_data_create(1, NULL),
                    .ids = malloc((bytes + 1) * sizeof(int32_t))};
    status = out.match && out.ids
                 ? encode_around(&tokenizer->verbatim, encode_normalized, &out, text, bytes)
                 : mesh_out_of_memory();
    pcre2_match_data_free(out.match);
    if (status != MESH_OK) {
        free(out.ids);
        return status;
    }
    *ids_out = out.ids;
    *count_out = out.count;
    return MESH_OK;
}
