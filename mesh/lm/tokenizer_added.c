#include "mesh/lm/tokenizer_added.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "mesh/lm/tokenizer_settings.h"
#include "rt/util.h"

#define REFUSE(...) MESH_FAIL(MESH_ERR_FILE, __VA_ARGS__)

typedef struct gathering {
    const mesh_tokenizer_files *files;
    const char *file; /* the one being read */
    json_t *added;
} gathering;

static json_int_t known_id(const gathering *g, const char *content)
{
    json_t *id = json_object_get(json_object_get(g->added, content), "id");
    return mesh_json_id(id ? id : json_object_get(g->files->vocab.json, content));
}

/* Files may repeat a token. They must agree on its id, and the first has its way in the rest. */
static mesh_status add(gathering *g, const char *content, json_int_t id, bool is_normalized)
{
    json_int_t known = known_id(g, content);
    if (id < 0) return REFUSE("the token '%.80s' has no id", content);
    if (known >= 0 && known != id)
        return REFUSE("'%.80s' has the id %lld here and %lld elsewhere", content, id, known);
    if (json_object_get(g->added, content)) return MESH_OK;
    json_t *token = json_pack("{sI ss sb}", "id", id, "file", g->file, "normalized", is_normalized);
    return json_object_set_new(g->added, content, token) == 0 ? MESH_OK : mesh_out_of_memory();
}

/* A token is written as its content, or as an object with that and its settings. */
static const char *content_of(const json_t *token)
{
    return json_string_value(json_is_object(token) ? json_object_get(token, "content") : token);
}

static mesh_status add_written(gathering *g, const json_t *token, json_int_t id, bool is_special)
{
    const char *content = content_of(token);
    if (!content || !*content) return REFUSE("an added token has no content");
    mesh_status status = mesh_check_tokenizer_settings(MESH_ADDED_TOKEN_SETTINGS, token);
    if (status != MESH_OK) return MESH_FAIL(status, "for '%.80s', %s", content, mesh_error());

    is_special |= json_is_true(json_object_get(token, "special"));
    const json_t *normalized = json_object_get(token, "normalized");
    return add(g, content, id, normalized ? json_is_true(normalized) : !is_special);
}

static mesh_status read_list(gathering *g, json_t *tokenizer)
{
    json_t *list = json_object_get(tokenizer, "added_tokens");
    if (list && !json_is_array(list)) return REFUSE("added_tokens is not a list");
    mesh_status status = MESH_OK;
    for (size_t i = 0; i < json_array_size(list) && status == MESH_OK; i++) {
        json_t *token = json_array_get(list, i);
        status = add_written(g, token, mesh_json_id(json_object_get(token, "id")), false);
    }
    return status;
}

static mesh_status read_decoder(gathering *g, json_t *config)
{
    json_t *decoder = json_object_get(config, "added_tokens_decoder"), *token;
    if (decoder && !json_is_object(decoder)) return REFUSE("added_tokens_decoder is not an object");
    const char *digits;
    json_object_foreach (decoder, digits, token) {
        char *end;
        json_int_t id = strtoll(digits, &end, 10);
        mesh_status status = add_written(g, token, *digits && !*end ? id : -1, false);
        if (status != MESH_OK) return status;
    }
    return MESH_OK;
}

/* A special token is only named, so its id comes from another file. */
static mesh_status add_special(gathering *g, const json_t *token)
{
    const char *content = content_of(token);
    if (!content || !*content) return MESH_OK; /* as in "pad_token": null */
    json_t *id = json_object_get(g->files->added_tokens.json, content);
    return add_written(g, token, id ? mesh_json_id(id) : known_id(g, content), true);
}

static mesh_status add_specials(gathering *g, json_t *list_or_object)
{
    mesh_status status = MESH_OK;
    for (size_t i = 0; i < json_array_size(list_or_object) && status == MESH_OK; i++)
        status = add_special(g, json_array_get(list_or_object, i));
    const char *role;
    json_t *token;
    json_object_foreach (list_or_object, role, token) {
        if (status == MESH_OK) status = add_special(g, token);
    }
    return status;
}

static mesh_status read_specials(gathering *g, json_t *settings)
{
    const char *key;
    json_t *value;
    json_object_foreach (settings, key, value) {
        mesh_status status = MESH_OK;
        if (!fnmatch("*_token", key, 0)) status = add_special(g, value);
        if (!fnmatch("*_special_tokens", key, 0)) status = add_specials(g, value);
        if (status != MESH_OK) return status;
    }
    return MESH_OK;
}

/* GPT-2's own files leave this one for the reader to know. */
static mesh_status read_end_of_text(gathering *g, json_t *vocab)
{
    static const char content[] = "<|endoftext|>";
    json_t *id = json_object_get(vocab, content);
    return id ? add(g, content, mesh_json_id(id), false) : MESH_OK;
}

static mesh_status read_ids(gathering *g, json_t *ids)
{
    const char *content;
    json_t *id;
    json_object_foreach (ids, content, id) {
        mesh_status status = add(g, content, mesh_json_id(id), true);
        if (status != MESH_OK) return status;
    }
    return MESH_OK;
}

mesh_status mesh_gather_added_tokens(const mesh_tokenizer_files *files, json_t *added)
{
    const struct {
        mesh_tokenizer_file file;
        mesh_status (*read)(gathering *g, json_t *json);
    } sources[] = {
        {files->config, read_decoder},    {files->tokenizer, read_list},
        {files->config, read_specials},   {files->special_tokens, read_specials},
        {files->vocab, read_end_of_text}, {files->added_tokens, read_ids},
    };
    mesh_status status = MESH_OK;
    for (int i = 0; i < MESH_COUNT(sources) && status == MESH_OK; i++) {
        gathering g = {files, sources[i].file.name, added};
        status = mesh_in_file(g.file, sources[i].read(&g, sources[i].file.json));
    }
    return status;
}
