#include "mesh/lm/architecture.h"

#include <math.h>
#include <string.h>

#include "mesh/io/file.h"
#include "mesh/io/json_file.h"
#include "rt/util.h"

/* clang-format off */
const mesh_architecture mesh_gpt2 = {
    .model_type = "gpt2",
    .prefix = "transformer.",
    .layer_prefix = "h.",
    .extent_keys = {"vocab_size", "n_positions", "n_embd", "n_inner", "n_layer", "n_head"},
    .extent_aliases = {NULL, "max_position_embeddings", "hidden_size", NULL, "num_hidden_layers",
                       "num_attention_heads"},
    .epsilon_key = "layer_norm_epsilon",
    .activation_key = "activation_function",
    .usual = {50257, 1024, 768, 0, 12, 12, 1e-5F, MESH_GELU_TANH, 1, {50256}},
    .fixed_options = "{\"scale_attn_weights\": true, \"scale_attn_by_inverse_layer_idx\": false,"
                     " \"add_cross_attention\": false, \"pruned_heads\": {},"
                     " \"is_causal\": true, \"sliding_window\": null, \"attention_chunk_size\": null,"
                     " \"quantization_config\": null, \"auto_map\": null}",
    .tensors = {
        /*                       name           rows                 cols               bias  transposed */
        [MESH_ATTENTION_NORM] = {"ln_1",        MESH_ONE,            MESH_MODEL_WIDTH,  true},
        [MESH_QUERIES_MATRIX] = {"attn.c_attn", MESH_MODEL_WIDTH,    MESH_MODEL_WIDTH,  true, true, 0, 3},
        [MESH_KEYS_MATRIX]    = {"attn.c_attn", MESH_MODEL_WIDTH,    MESH_MODEL_WIDTH,  true, true, 1, 3},
        [MESH_VALUES_MATRIX]  = {"attn.c_attn", MESH_MODEL_WIDTH,    MESH_MODEL_WIDTH,  true, true, 2, 3},
        [MESH_ATTENTION_OUT]  = {"attn.c_proj", MESH_MODEL_WIDTH,    MESH_MODEL_WIDTH,  true, true},
        [MESH_FEED_NORM]      = {"ln_2",        MESH_ONE,            MESH_MODEL_WIDTH,  true},
        [MESH_FEED_UP]        = {"mlp.c_fc",    MESH_HIDDEN_WIDTH,   MESH_MODEL_WIDTH,  true, true},
        [MESH_FEED_DOWN]      = {"mlp.c_proj",  MESH_MODEL_WIDTH,    MESH_HIDDEN_WIDTH, true, true},
        [MESH_TOKEN_TABLE]    = {"wte",         MESH_VOCABULARY,     MESH_MODEL_WIDTH},
        [MESH_POSITION_TABLE] = {"wpe",         MESH_CONTEXT_LENGTH, MESH_MODEL_WIDTH},
        [MESH_FINAL_NORM]     = {"ln_f",        MESH_ONE,            MESH_MODEL_WIDTH,  true},
        [MESH_HEAD]           = {"lm_head",     MESH_VOCABULARY,     MESH_MODEL_WIDTH},
    },
};
/* clang-format on */

static const mesh_architecture *const architectures[] = {&mesh_gpt2};

static const struct {
    const char *name;
    enum mesh_activation activation;
} activations[] = {{"gelu_new", MESH_GELU_TANH},      {"gelu_pytorch_tanh", MESH_GELU_TANH},
                   {"gelu_fast", MESH_GELU_TANH},     {"gelu_python_tanh", MESH_GELU_TANH},
                   {"gelu_accurate", MESH_GELU_TANH}, {"gelu", MESH_GELU_ERF},
                   {"gelu_python", MESH_GELU_ERF}};

static const int extent_limits[MESH_EXTENTS] = {MESH_MAX_VOCABULARY, MESH_MAX_CONTEXT,
                                                MESH_MAX_WIDTH,      MESH_MAX_HIDDEN,
                                                MESH_MAX_LAYERS,     MESH_MAX_WIDTH};

int *mesh_extent_in(mesh_model_config *config, mesh_extent extent)
{
    int *const fields[MESH_EXTENTS] = {&config->vocabulary, &config->context, &config->width,
                                       &config->hidden,     &config->layers,  &config->heads};
    return fields[extent];
}

mesh_status mesh_config_check(const mesh_architecture *architecture, mesh_model_config config)
{
    const char *const *keys = architecture->extent_keys;
    for (mesh_extent extent = 0; extent < MESH_EXTENTS; extent++) {
        int value = *mesh_extent_in(&config, extent);
        if (value < 1 || value > extent_limits[extent])
            return MESH_FAIL(MESH_ERR_ARGUMENT, "%s must be a whole number from 1 to %d",
                             keys[extent], extent_limits[extent]);
    }
    if (config.width % config.heads || config.width / config.heads > MESH_MAX_HEAD_SIZE)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "%s (%d) must cut %s (%d) into equal heads of at most %d",
                         keys[MESH_HEAD_COUNT], config.heads, keys[MESH_MODEL_WIDTH], config.width,
                         MESH_MAX_HEAD_SIZE);
    if (!(config.epsilon >= 0 && isfinite(config.epsilon)))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%s must be a number, 0 or more",
                         architecture->epsilon_key);
    if (config.end_token_count < 0 || config.end_token_count > MESH_MAX_END_TOKENS)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a model may have up to %d end tokens",
                         MESH_MAX_END_TOKENS);
    return MESH_OK;
}

/* Returns NULL for null too. */
static const json_t *option(const json_t *options, const char *key)
{
    const json_t *value = json_object_get(options, key);
    return json_is_null(value) ? NULL : value;
}

static mesh_status refuse(const char *key, const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    mesh_set_error(text ? "%s is %.200s, which is not supported" : "%s is missing", key, text);
    free(text);
    return MESH_ERR_FILE;
}

static mesh_status check_fixed_options(const mesh_architecture *architecture, const json_t *options)
{
    json_t *fixed = json_loads(architecture->fixed_options, 0, NULL), *wanted = NULL;
    const char *key = NULL;
    mesh_status status = fixed ? MESH_OK : mesh_out_of_memory();
    json_object_foreach (fixed, key, wanted) {
        const json_t *value = json_object_get(options, key);
        bool is_unset =
            !value || (json_is_null(value) && !json_is_true(wanted)); /* null is false */
        if (status == MESH_OK && !is_unset && !json_equal(value, wanted))
            status = refuse(key, value);
    }
    json_decref(fixed);
    return status;
}

static mesh_status read_activation(const char *key, const json_t *options,
                                   mesh_model_config *config)
{
    const json_t *value = option(options, key);
    for (int i = 0; json_is_string(value) && i < MESH_COUNT(activations); i++)
        if (!strcmp(json_string_value(value), activations[i].name)) {
            config->activation = activations[i].activation;
            return MESH_OK;
        }
    return value ? refuse(key, value) : MESH_OK;
}

/* One id, a list of them, or null for none. */
static mesh_status read_end_tokens(const json_t *options, mesh_model_config *config)
{
    static const char key[] = "eos_token_id";
    const json_t *value = json_object_get(options, key);
    if (!value) return MESH_OK;
    size_t count = json_is_array(value) ? json_array_size(value) : !json_is_null(value);
    for (size_t i = 0; i < count; i++) {
        const json_t *id = json_is_array(value) ? json_array_get(value, i) : value;
        if (i == MESH_MAX_END_TOKENS || !json_is_integer(id)) return refuse(key, value);
        config->end_tokens[i] = (int32_t)mesh_max(-1, mesh_min(json_integer_value(id), INT32_MAX));
    }
    config->end_token_count = (int)count;
    return MESH_OK;
}

static mesh_status read_options(const mesh_architecture *architecture, const json_t *options,
                                mesh_model_config *config)
{
    *config = architecture->usual;
    for (mesh_extent extent = 0; extent < MESH_EXTENTS; extent++) {
        const char *alias = architecture->extent_aliases[extent];
        const json_t *value = alias ? option(options, alias) : NULL;
        if (!value) value = option(options, architecture->extent_keys[extent]);
        json_int_t number = json_integer_value(value);
        if (value)
            *mesh_extent_in(config, extent) =
                number < 1 || number > MESH_MAX_VOCABULARY ? -1 : (int)number;
    }
    if (config->hidden == 0) config->hidden = 4 * config->width;
    const json_t *epsilon = option(options, architecture->epsilon_key);
    if (epsilon) config->epsilon = json_is_number(epsilon) ? (float)json_number_value(epsilon) : -1;

    mesh_status status = check_fixed_options(architecture, options);
    if (status == MESH_OK) status = read_activation(architecture->activation_key, options, config);
    if (status == MESH_OK) status = read_end_tokens(options, config);
    return status == MESH_OK && mesh_config_check(architecture, *config) != MESH_OK ? MESH_ERR_FILE
                                                                                    : status;
}

mesh_status mesh_config_read(const char *path, const mesh_architecture **architecture_out,
                             mesh_model_config *config_out, bool *is_tied_out)
{
    fenv_t callers = mesh_enter_ieee(); /* epsilon is rounded as it is read */
    json_t *options = NULL;
    mesh_status status = mesh_json_file_load(path, &options);
    if (status == MESH_OK) {
        const json_t *type = json_object_get(options, "model_type");
        *architecture_out = NULL;
        for (int i = 0; json_is_string(type) && i < MESH_COUNT(architectures); i++)
            if (!strcmp(json_string_value(type), architectures[i]->model_type))
                *architecture_out = architectures[i];
        *is_tied_out = !json_is_false(json_object_get(options, "tie_word_embeddings"));
        status = mesh_file_failure(path, *architecture_out
                                             ? read_options(*architecture_out, options, config_out)
                                             : refuse("model_type", type));
    }
    json_decref(options);
    fesetenv(&callers);
    return status;
}
