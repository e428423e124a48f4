/* Finds the source of each part: a tensor in a folder, or a seeded stream. */
#include "mesh/lm/architecture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "mesh/io/file.h"
#include "mesh/io/safetensors.h"
#include "rt/util.h"

/* Seeded values, times a power of two, plus an offset. */
typedef struct seeded_source {
    mesh_source source;
    mesh_random_source random;
    float scale, offset;
} seeded_source;

struct mesh_model {
    const mesh_architecture *architecture;
    mesh_model_config config;
    mesh_tensors *tensors; /* or NULL */
    struct slot {
        mesh_part part;
        seeded_source seeded[2];
    } slots[]; /* the parts outside the layers, and then each layer's */
};

enum { OUTER_ROLES = MESH_ROLES - MESH_LAYER_ROLES };

static int slot_of(int layer, mesh_role role)
{
    return role < MESH_LAYER_ROLES ? OUTER_ROLES + layer * MESH_LAYER_ROLES + (int)role
                                   : (int)role - MESH_LAYER_ROLES;
}

static int slot_count(const mesh_model_config *config)
{
    return slot_of(config->layers, 0);
}

static mesh_role role_in(int slot)
{
    return slot < OUTER_ROLES ? MESH_LAYER_ROLES + slot : (slot - OUTER_ROLES) % MESH_LAYER_ROLES;
}

/* Gives each part its shape, and no source yet. */
static mesh_status create(const mesh_architecture *architecture, mesh_model_config config,
                          mesh_model **model_out)
{
    mesh_model *model = calloc(1, sizeof *model + slot_count(&config) * sizeof *model->slots);
    if (!model) return mesh_out_of_memory();
    model->architecture = architecture;
    model->config = config;
    for (int slot = 0; slot < slot_count(&config); slot++) {
        const mesh_tensor_form *form = &architecture->tensors[role_in(slot)];
        mesh_part *part = &model->slots[slot].part;
        part->rows = form->rows == MESH_ONE ? 1 : *mesh_extent_in(&config, form->rows);
        part->cols = *mesh_extent_in(&config, form->cols);
    }
    *model_out = model;
    return MESH_OK;
}

static void tie(mesh_model *model, mesh_role absent, mesh_role present)
{
    model->slots[slot_of(0, absent)].part = model->slots[slot_of(0, present)].part;
}

typedef struct tensor_name {
    char text[128];
} tensor_name;

static const mesh_tensor *find(const mesh_model *model, int slot, const char *suffix,
                               tensor_name *name_out)
{
    const mesh_architecture *architecture = model->architecture;
    char layer[32] = "";
    if (slot >= OUTER_ROLES)
        snprintf(layer, sizeof layer, "%s%d.", architecture->layer_prefix,
                 (slot - OUTER_ROLES) / MESH_LAYER_ROLES);
    const mesh_tensor *tensor = NULL;
    for (int bare = 0; bare < 2 && !tensor; bare++) {
        snprintf(name_out->text, sizeof name_out->text, "%s%s%s.%s",
                 bare ? "" : architecture->prefix, layer, architecture->tensors[role_in(slot)].name,
                 suffix);
        tensor = mesh_tensors_find(model->tensors, name_out->text);
    }
    return tensor;
}

static tensor_name shape_text(int dims, const int64_t *shape)
{
    tensor_name out = {"[]"};
    for (int i = 0, length = 1; i < dims && length < (int)sizeof out.text; i++)
        length += snprintf(out.text + length, sizeof out.text - length, "%" PRId64 "%s", shape[i],
                           i + 1 < dims ? ", " : "]");
    return out;
}

/* `rows` is 0 for a vector. */
static mesh_status bind(const mesh_model *model, int slot, const char *suffix, int64_t rows,
                        int64_t cols, const mesh_source **source_out)
{
    tensor_name name;
    const mesh_tensor *tensor = find(model, slot, suffix, &name);
    if (!tensor) return MESH_FAIL(MESH_ERR_FILE, "tensor %s is missing", name.text);
    int dims = rows ? 2 : 1;
    int64_t shape[] = {rows ? rows : cols, cols};
    if (tensor->dims != dims || tensor->shape[0] != shape[0] || tensor->shape[dims - 1] != cols)
        return MESH_FAIL(MESH_ERR_FILE, "tensor %s has shape %s, and config.json calls for %s",
                         name.text, shape_text(tensor->dims, tensor->shape).text,
                         shape_text(dims, shape).text);
    if (!tensor->is_readable)
        return MESH_FAIL(MESH_ERR_FILE, "tensor %s is %.16s, and not F32, F16 or BF16", name.text,
                         tensor->dtype);
    *source_out = &tensor->source;
    return MESH_OK;
}

static mesh_status bind_part(mesh_model *model, int slot)
{
    const mesh_tensor_form *form = &model->architecture->tensors[role_in(slot)];
    mesh_part *part = &model->slots[slot].part;
    bool is_norm = form->rows == MESH_ONE;
    int64_t outputs = is_norm ? 0 : part->rows * mesh_max(form->sharers, 1);
    part->first_row = form->place * part->rows;
    part->is_transposed = form->is_transposed;
    mesh_status status = form->is_transposed
                             ? bind(model, slot, "weight", part->cols, outputs, &part->weights)
                             : bind(model, slot, "weight", outputs, part->cols, &part->weights);
    if (status != MESH_OK || !form->has_bias) return status;
    return bind(model, slot, "bias", 0, is_norm ? part->cols : outputs, &part->bias);
}

static bool has_weights(const mesh_model *model, mesh_role role)
{
    tensor_name name;
    return find(model, slot_of(0, role), "weight", &name) != NULL;
}

/* Of a tied pair, transformers saves the token table, and safetensors' save_model() the head. */
static mesh_status bind_parts(mesh_model *model, bool is_tied)
{
    bool has_head = has_weights(model, MESH_HEAD);
    mesh_role absent = has_head ? MESH_TOKEN_TABLE : MESH_HEAD;
    is_tied = is_tied && !has_weights(model, absent);

    mesh_status status = MESH_OK;
    for (int slot = 0; slot < slot_count(&model->config) && status == MESH_OK; slot++)
        if (!is_tied || role_in(slot) != absent) status = bind_part(model, slot);
    if (is_tied) tie(model, absent, has_head ? MESH_HEAD : MESH_TOKEN_TABLE);
    return status;
}

mesh_status mesh_model_open(const char *folder, mesh_model **model_out)
{
    const mesh_architecture *architecture = NULL;
    mesh_model_config config;
    mesh_model *model = NULL;
    bool is_tied = false;

    mesh_status status = mesh_config_read(mesh_path_in(folder, "config.json").text, &architecture,
                                          &config, &is_tied);
    if (status == MESH_OK) status = create(architecture, config, &model);
    if (status == MESH_OK) status = mesh_tensors_open(folder, &model->tensors);
    if (status == MESH_OK) status = mesh_file_failure(folder, bind_parts(model, is_tied));
    if (status == MESH_OK)
        *model_out = model;
    else
        mesh_model_close(model);
    return status;
}

static mesh_status read_seeded(const mesh_source *source, mesh_window window, mesh_type type,
                               void *out)
{
    const seeded_source *seeded = (const seeded_source *)source;
    if (type != MESH_F32) return MESH_FAIL(MESH_ERR_ARGUMENT, "a model's weights are read as f32");
    mesh_status status = seeded->random.source.read(&seeded->random.source, window, type, out);
    fenv_t callers = mesh_enter_ieee();
#pragma omp simd
    for (int64_t i = 0; i < window.rows * window.cols; i++)
        ((float *)out)[i] = ((float *)out)[i] * seeded->scale + seeded->offset;
    fesetenv(&callers);
    return status;
}

static const mesh_source *seed_source(seeded_source *seeded, mesh_random_source random, float scale,
                                      float offset)
{
    *seeded = (seeded_source){
        {random.source.rows, random.source.cols, false, read_seeded}, random, scale, offset};
    return &seeded->source;
}

mesh_status mesh_model_generate(mesh_model_config config, uint64_t seed, mesh_model **model_out)
{
    mesh_status status = mesh_config_check(&mesh_gpt2, config);
    if (status == MESH_OK) status = create(&mesh_gpt2, config, model_out);
    for (int index = 0; status == MESH_OK && index < slot_count(&config); index++) {
        const mesh_tensor_form *form = &mesh_gpt2.tensors[role_in(index)];
        struct slot *slot = &(*model_out)->slots[index];
        mesh_part *part = &slot->part;
        bool is_norm = form->rows == MESH_ONE;
        /* Near 2 / sqrt(cols), so that a layer's output is as large as its input. */
        float scale = 2;
        for (int cols = part->cols; cols >= 4; cols /= 4)
            scale /= 2;
        part->weights =
            seed_source(&slot->seeded[0], mesh_random(part->rows, part->cols, seed, 2 * index),
                        is_norm ? 0.25F : scale, is_norm);
        if (form->has_bias)
            part->bias = seed_source(
                &slot->seeded[1],
                mesh_random(1, is_norm ? part->cols : part->rows, seed, 2 * index + 1), 0.125F, 0);
    }
    if (status == MESH_OK) tie(*model_out, MESH_HEAD, MESH_TOKEN_TABLE);
    return status;
}

void mesh_model_close(mesh_model *model)
{
    if (model) mesh_tensors_close(model->tensors);
    free(model);
}

const mesh_model_config *mesh_model_describe(const mesh_model *model)
{
    return &model->config;
}

mesh_part mesh_model_part(const mesh_model *model, int layer, mesh_role role)
{
    return model->slots[slot_of(layer, role)].part;
}

mesh_status mesh_model_check_ids(const mesh_model_config *config, const int32_t *ids, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (ids[i] < 0 || ids[i] >= config->vocabulary)
            return MESH_FAIL(MESH_ERR_ARGUMENT, "id %d is out of range: the model has ids 0 to %d",
                             ids[i], config->vocabulary - 1);
    return MESH_OK;
}

bool mesh_model_ends_at(const mesh_model_config *config, int32_t id)
{
    for (int i = 0; i < config->end_token_count; i++)
        if (config->end_tokens[i] == id) return true;
    return false;
}
