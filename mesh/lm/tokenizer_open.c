/* Builds a tokenizer from a Hugging Face folder. */
#include <stdlib.h>
#include <string.h>

#include "mesh/lm/tokenizer_added.h"
#include "mesh/lm/tokenizer_parts.h"
#include "mesh/lm/tokenizer_settings.h"
#include "rt/util.h"

#define REFUSE(...) MESH_FAIL(MESH_ERR_FILE, __VA_ARGS__)

static mesh_status define_vocab(mesh_tokenizer *tokenizer, json_t *vocab)
{
    const char *spelling;
    json_t *id;
    json_object_foreach (vocab, spelling, id) {
        mesh_status status = mesh_tokenizer_define(tokenizer, mesh_json_id(id), spelling, true);
        if (status != MESH_OK) return status;
    }
    return MESH_OK;
}

static mesh_status define_added(mesh_tokenizer *tokenizer, const json_t *vocab, json_t *added)
{
    const char *content;
    json_t *token;
    json_object_foreach (added, content, token) {
        json_int_t id = mesh_json_id(json_object_get(token, "id"));
        bool is_normalized = json_is_true(json_object_get(token, "normalized"));
        mesh_status status = MESH_OK;
        if (!json_object_get(vocab, content))
            status = mesh_tokenizer_define(tokenizer, id, content, false);
        if (status == MESH_OK)
            status = mesh_tokenizer_add_token(tokenizer, (int32_t)id, content, is_normalized);
        if (status != MESH_OK)
            return mesh_in_file(json_string_value(json_object_get(token, "file")), status);
    }
    return MESH_OK;
}

static mesh_status look_up(const json_t *vocab, const char *spelling, int32_t *id_out)
{
    *id_out = (int32_t)mesh_json_id(json_object_get(vocab, spelling));
    return *id_out >= 0 ? MESH_OK : REFUSE("'%.80s' is not in the vocabulary", spelling);
}

/* A merge is written as "left right" or as ["left", "right"]. */
static mesh_status add_merge(mesh_tokenizer *tokenizer, const json_t *vocab, json_t *merge)
{
    const char *left = json_string_value(merge), *right = left ? strchr(left, ' ') : NULL;
    size_t left_bytes = right ? right++ - left : 0;
    if (!right && json_unpack(merge, "[s%s!]", &left, &left_bytes, &right) != 0)
        return REFUSE("it is not a pair of tokens");

    char *spelling = malloc(left_bytes + strlen(right) + 1);
    if (!spelling) return mesh_out_of_memory();
    char *seam = mempcpy(spelling, left, left_bytes);
    *seam = '\0';
    int32_t left_id, right_id, joined_id;
    mesh_status status = look_up(vocab, spelling, &left_id);
    if (status == MESH_OK) status = look_up(vocab, right, &right_id);
    memcpy(seam, right, strlen(right) + 1);
    if (status == MESH_OK) status = look_up(vocab, spelling, &joined_id);
    free(spelling);
    if (status != MESH_OK) return status;
    return mesh_tokenizer_add_merge(tokenizer, left_id, right_id, joined_id);
}

static mesh_status add_merges(mesh_tokenizer *tokenizer, const mesh_tokenizer_files *files)
{
    const json_t *merges = files->merges.json;
    if (!json_is_array(merges)) return REFUSE("model.merges is not a list");
    for (size_t i = 0; i < json_array_size(merges); i++) {
        mesh_status status = add_merge(tokenizer, files->vocab.json, json_array_get(merges, i));
        if (status != MESH_OK) return MESH_FAIL(status, "merge %zu: %s", i + 1, mesh_error());
    }
    /* Unlike JSON, merges.txt has no ending to miss when it is cut. */
    return files->tokenizer.json ? MESH_OK : mesh_tokenizer_check_merges(tokenizer);
}

static size_t count_tokens(const json_t *vocab, json_t *added)
{
    size_t count = json_object_size(vocab);
    const char *content;
    json_t *token;
    json_object_foreach (added, content, token) {
        count += !json_object_get(vocab, content);
    }
    return count;
}

static bool lacks_a_byte(const mesh_bpe *bpe)
{
    for (int byte = 0; byte < MESH_COUNT(bpe->byte_ids); byte++)
        if (bpe->byte_ids[byte] == MESH_ABSENT) return true;
    return false;
}

static mesh_status check_settings(mesh_settings_kind kind, mesh_tokenizer_file file)
{
    return mesh_in_file(file.name, mesh_check_tokenizer_settings(kind, file.json));
}

static mesh_status build(const mesh_tokenizer_files *files, json_t *added, mesh_tokenizer **built)
{
    json_t *vocab = files->vocab.json;
    if (json_object_size(vocab) == 0)
        return mesh_in_file(files->vocab.name, REFUSE("it holds no vocabulary"));
    mesh_status status = mesh_tokenizer_create(MESH_PRE_GPT2, count_tokens(vocab, added),
                                               json_array_size(files->merges.json), built);
    if (status == MESH_OK) status = define_vocab(*built, vocab);
    if (status != MESH_OK) return mesh_in_file(files->vocab.name, status);

    status = define_added(*built, vocab, added);
    if (status == MESH_OK) status = mesh_in_file(files->merges.name, add_merges(*built, files));
    if (status == MESH_OK && lacks_a_byte(&(*built)->bpe))
        status = check_settings(MESH_MISSING_BYTE_SETTINGS, files->tokenizer);
    return status;
}

mesh_status mesh_tokenizer_open(const char *folder, mesh_tokenizer **tokenizer_out)
{
    json_t *added = json_object();
    if (!added) return mesh_out_of_memory();
    mesh_tokenizer_files files = {0};
    mesh_tokenizer *tokenizer = NULL;

    mesh_status status = mesh_tokenizer_files_read(folder, &files);
    if (status == MESH_OK) status = check_settings(MESH_TOKENIZER_SETTINGS, files.tokenizer);
    if (status == MESH_OK) status = check_settings(MESH_CONFIG_SETTINGS, files.config);
    if (status == MESH_OK) status = mesh_gather_added_tokens(&files, added);
    if (status == MESH_OK) status = build(&files, added, &tokenizer);
    mesh_tokenizer_files_free(&files);
    json_decref(added);
    if (status != MESH_OK) {
        mesh_tokenizer_close(tokenizer);
        return MESH_FAIL(status, "%s/%s", folder, mesh_error());
    }
    *tokenizer_out = tokenizer;
    return MESH_OK;
}
