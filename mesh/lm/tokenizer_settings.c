#include "mesh/lm/tokenizer_settings.h"

#include <stdbool.h>
#include <stdlib.h>

#include "rt/util.h"

#define JSON(...) #__VA_ARGS__
#define OFF JSON([ null, false ])

/* An absent key counts as null. Truncation and padding have no rule: they only record the last
 * call before saving, and transformers resets them on the next. */
static const struct rule {
    mesh_settings_kind kind;
    const char *key, *inner_key, *supported;
} rules[] = {
    // clang-format off
    {MESH_TOKENIZER_SETTINGS, "model", "type", JSON([null, "BPE"])},
    {MESH_TOKENIZER_SETTINGS, "model", "dropout", JSON([null, 0, 0.0])},
    {MESH_TOKENIZER_SETTINGS, "model", "continuing_subword_prefix", JSON([null, ""])},
    {MESH_TOKENIZER_SETTINGS, "model", "end_of_word_suffix", JSON([null, ""])},
    {MESH_TOKENIZER_SETTINGS, "model", "ignore_merges", OFF},
    {MESH_TOKENIZER_SETTINGS, "normalizer", NULL,
     JSON([null, {"type": "Sequence", "normalizers": []}])},
    {MESH_TOKENIZER_SETTINGS, "pre_tokenizer", "type", JSON(["ByteLevel"])},
    {MESH_TOKENIZER_SETTINGS, "pre_tokenizer", "add_prefix_space", JSON([false])},
    {MESH_TOKENIZER_SETTINGS, "pre_tokenizer", "use_regex", JSON([null, true])},
    {MESH_TOKENIZER_SETTINGS, "post_processor", "type",
     JSON([null, "ByteLevel", "TemplateProcessing"])},
    {MESH_TOKENIZER_SETTINGS, "post_processor", "single",
     JSON([null, [{"Sequence": {"id": "A", "type_id": 0}}]])},
    {MESH_TOKENIZER_SETTINGS, "decoder", "type", JSON([null, "ByteLevel"])},

    {MESH_MISSING_BYTE_SETTINGS, "model", "unk_token", JSON([null])},
    {MESH_MISSING_BYTE_SETTINGS, "model", "byte_fallback", OFF},

    {MESH_CONFIG_SETTINGS, "tokenizer_class", NULL,
     JSON([null, "GPT2Tokenizer", "GPT2TokenizerFast", "PreTrainedTokenizerFast",
           "TokenizersBackend"])},
    {MESH_CONFIG_SETTINGS, "auto_map", NULL, JSON([null])},
    {MESH_CONFIG_SETTINGS, "add_prefix_space", NULL, OFF},
    {MESH_CONFIG_SETTINGS, "add_bos_token", NULL, OFF},
    {MESH_CONFIG_SETTINGS, "add_eos_token", NULL, OFF},
    {MESH_CONFIG_SETTINGS, "split_special_tokens", NULL, OFF},

    {MESH_ADDED_TOKEN_SETTINGS, "lstrip", NULL, OFF},
    {MESH_ADDED_TOKEN_SETTINGS, "rstrip", NULL, OFF},
    {MESH_ADDED_TOKEN_SETTINGS, "single_word", NULL, OFF},
    // clang-format on
};

static mesh_status refuse(const struct rule *rule, const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    if (!text) return mesh_out_of_memory();
    mesh_set_error("%s%s%s is %.200s, which is not among the supported values %s", rule->key,
                   rule->inner_key ? "." : "", rule->inner_key ? rule->inner_key : "", text,
                   rule->supported);
    free(text);
    return MESH_ERR_FILE;
}

static mesh_status check(const struct rule *rule, const json_t *settings)
{
    const json_t *value = json_object_get(settings, rule->key);
    if (rule->inner_key && json_is_object(value)) value = json_object_get(value, rule->inner_key);
    if (!value) value = json_null();

    json_t *supported = json_loads(rule->supported, 0, NULL);
    if (!supported) return mesh_out_of_memory();
    bool is_supported = false;
    for (size_t i = 0; i < json_array_size(supported); i++)
        is_supported |= json_equal(value, json_array_get(supported, i));
    json_decref(supported);
    return is_supported ? MESH_OK : refuse(rule, value);
}

mesh_status mesh_check_tokenizer_settings(mesh_settings_kind kind, const json_t *settings)
{
    mesh_status status = MESH_OK;
    for (int i = 0; settings && i < MESH_COUNT(rules) && status == MESH_OK; i++)
        if (rules[i].kind == kind) status = check(&rules[i], settings);
    return status;
}
