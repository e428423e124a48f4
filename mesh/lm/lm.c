/* Loads a model on a mesh, and turns spans of tokens into steps. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "mesh/lm/shard.h"
#include "mesh/ranks.h"
#include "rt/util.h"

enum {
    STAGES_IN_LAYER = 5,
    OUTER_STAGES = 2,
    CONTEXT_STEP = 1024, /* kernels are compiled for a context, so few lengths should occur */
};

static mesh_status check_options(const mesh_model_config *config, const mesh_lm_options *options)
{
    if (options->split != MESH_SPLIT_LAYERS && options->split != MESH_SPLIT_TENSOR)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%d is not a split", (int)options->split);
    if (options->chunk < 0 || options->chunk > MESH_MAX_CHUNK)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a chunk has up to %d tokens, not %d", MESH_MAX_CHUNK,
                         options->chunk);
    if (options->sequences < 0 || options->sequences > MESH_MAX_SEQUENCES)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a batch has up to %d sequences, not %d",
                         MESH_MAX_SEQUENCES, options->sequences);
    for (int i = 0; options->capacities && i < mesh_max(options->sequences, 1); i++)
        if (options->capacities[i] < 1 || options->capacities[i] > config->context)
            return MESH_FAIL(MESH_ERR_ARGUMENT, "a sequence holds 1 to %d tokens, not %d",
                             config->context, options->capacities[i]);
    return MESH_OK;
}

static mesh_status create(mesh_lm *lm, const mesh_lm_options *options)
{
    const mesh_model_config *config = &lm->config;
    lm->sequence_count = (int)mesh_max(options->sequences, 1);
    lm->sequences = calloc(lm->sequence_count, sizeof *lm->sequences);
    if (!lm->sequences) return mesh_out_of_memory();
    int64_t positions = 0, tokens = 0, longest = 0;
    for (int i = 0; i < lm->sequence_count; i++) {
        int capacity = options->capacities ? options->capacities[i] : config->context;
        lm->sequences[i] = (mesh_sequence){.capacity = capacity, .cache_start = (int)positions};
        positions += mesh_round_up(capacity, MESH_RUN);
        tokens += capacity;
        longest = mesh_max(longest, capacity);
    }

    lm->split = mesh_size(lm->mesh) > 1 ? options->split : MESH_SPLIT_LAYERS;
    lm->chunk = options->chunk ? options->chunk : MESH_USUAL_CHUNK;
    lm->plan = (mesh_engine_plan){
        .width = config->width,
        .head_size = config->width / config->heads,
        .context = (int)mesh_min(mesh_round_up(longest, CONTEXT_STEP), config->context),
        .most_rows = (int)mesh_min(lm->chunk, tokens),
        .cache_positions = positions,
        .pauses = lm->split == MESH_SPLIT_TENSOR};
    lm->plan.stages =
        calloc(STAGES_IN_LAYER * config->layers + OUTER_STAGES, sizeof *lm->plan.stages);
    lm->shares = calloc(mesh_size(lm->mesh), sizeof *lm->shares);
    lm->entries = calloc(lm->plan.most_rows, sizeof *lm->entries);
    if (!lm->plan.stages || !lm->shares || !lm->entries) return mesh_out_of_memory();
    mesh_lm_cut(lm);
    lm->plan.layers = mesh_lm_share(lm, MESH_AXIS_LAYERS).count;
    return MESH_OK;
}

static mesh_status require_same_load(const mesh_lm *lm, const mesh_lm_options *options)
{
    const mesh_model_config *c = &lm->config;
    uint64_t capacities = 0;
    for (int i = 0; i < lm->sequence_count; i++)
        capacities = mesh_fingerprint(capacities, &lm->sequences[i].capacity, sizeof(int));
    capacities =
        mesh_fingerprint(capacities, c->end_tokens, c->end_token_count * sizeof *c->end_tokens);
    return mesh_require_same(
        lm->mesh,
        "%d layers of width %d and %d, %d heads, %d tokens, context %d, epsilon %a, "
        "activation %d, split by %s, chunk %d, %d sequences (%016" PRIx64 ")",
        c->layers, c->width, c->hidden, c->heads, c->vocabulary, c->context, c->epsilon,
        c->activation, options->split == MESH_SPLIT_TENSOR ? "tensor" : "layers", lm->chunk,
        lm->sequence_count, capacities);
}

static mesh_status allocate(mesh_lm *lm)
{
    mesh_device *device = mesh_own_device(lm->mesh);
    const mesh_engine_plan *plan = &lm->plan;
    double floats = (double)plan->parameter_floats + (double)plan->cache_floats +
                    (double)plan->most_rows * plan->layer_cols;
    mesh_status status = mesh_node_has_room(
        lm->mesh, mesh_device_describe(device)->is_gpu ? 0 : floats * sizeof(float));
    if (status != MESH_OK) return status;

    int widest = (int)mesh_max(lm->config.width, plan->pauses ? lm->config.hidden : 0);
    if (mesh_size(lm->mesh) > 1)
        status = mesh_buffer_create(device, MESH_MEMORY_PINNED,
                                    sizeof(float) * plan->most_rows * widest, &lm->mail);
    if (status == MESH_OK) status = mesh_engine_open(device, *plan, &lm->engine);
    return mesh_agree(lm->mesh, status);
}

mesh_status mesh_lm_load(mesh_ranks *mesh, const mesh_model *model, const mesh_lm_options *options,
                         mesh_lm **lm_out)
{
    static const mesh_lm_options usual = {0};
    options = options ? options : &usual;
    mesh_lm *lm = calloc(1, sizeof *lm);
    if (lm) *lm = (mesh_lm){mesh, *mesh_model_describe(model)};
    mesh_status status = lm ? check_options(&lm->config, options) : mesh_out_of_memory();
    if (status == MESH_OK) status = create(lm, options);
    if (status == MESH_OK) status = mesh_lm_lay_out(lm, model);

    status = mesh_agree(mesh, status);
    if (lm && status == MESH_OK) status = require_same_load(lm, options);
    if (lm && status == MESH_OK) status = allocate(lm);
    if (status == MESH_OK) status = mesh_agree(mesh, mesh_lm_lay_out(lm, model));
    if (status == MESH_OK)
        *lm_out = lm;
    else
        mesh_lm_free(lm);
    return status;
}

void mesh_lm_free(mesh_lm *lm)
{
    if (!lm) return;
    mesh_engine_close(lm->engine);
    mesh_buffer_free(lm->mail);
    mesh_buffer_free(lm->logits);
    free(lm->plan.stages);
    free(lm->shares);
    free(lm->entries);
    free(lm->sequences);
    free(lm);
}

static mesh_status check_sequence(const mesh_lm *lm, int sequence)
{
    if (sequence >= 0 && sequence < lm->sequence_count) return MESH_OK;
    return MESH_FAIL(MESH_ERR_ARGUMENT, "there is no sequence %d among %d", sequence,
                     lm->sequence_count);
}

static mesh_status check_span(const mesh_lm *lm, mesh_span span)
{
    const mesh_sequence *sequence = &lm->sequences[span.sequence];
    if (sequence->latest_step == lm->steps)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "sequence %d has two spans in one step", span.sequence);
    if (span.count < 1 || span.logits < 0 || span.logits > span.count)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a span cannot have %d tokens and logits for %d",
                         span.count, span.logits);
    if (span.count > sequence->capacity - sequence->length)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "sequence %d holds %d of %d tokens, and has no room for %d more",
                         span.sequence, sequence->length, sequence->capacity, span.count);
    if (span.count > lm->chunk - lm->size.rows)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the step has more tokens than the chunk of %d",
                         lm->chunk);
    return mesh_model_check_ids(&lm->config, span.ids, span.count);
}

static void add_entries(mesh_lm *lm, mesh_span span)
{
    mesh_sequence *sequence = &lm->sequences[span.sequence];
    mesh_step_size *size = &lm->size;
    sequence->latest_step = lm->steps;
    for (int i = 0; i < span.count; i++, size->rows++) {
        mesh_step_entry *entry = &lm->entries[size->rows];
        entry->token = span.ids[i];
        entry->position = sequence->length + i;
        entry->cache_start = sequence->cache_start;
        if (i >= span.count - span.logits) lm->entries[size->picks++].picked_row = size->rows;
        if (i % MESH_GROUP_ROWS) continue;
        lm->entries[size->groups].group_start = size->rows;
        lm->entries[size->groups++].group_rows = (int)mesh_min(MESH_GROUP_ROWS, span.count - i);
    }
}

static mesh_status plan_step(mesh_lm *lm, const mesh_span *spans, int span_count)
{
    lm->steps++;
    memset(lm->entries, 0, lm->size.rows * sizeof *lm->entries);
    lm->size = (mesh_step_size){0};
    if (lm->is_broken) return MESH_FAIL(MESH_ERR_DEVICE, "an earlier step failed midway");
    if (span_count < 1) return MESH_FAIL(MESH_ERR_ARGUMENT, "a step needs a span");
    for (int i = 0; i < span_count; i++) {
        mesh_status status = check_sequence(lm, spans[i].sequence);
        if (status == MESH_OK) status = check_span(lm, spans[i]);
        if (status != MESH_OK) return status;
        add_entries(lm, spans[i]);
    }
    return MESH_OK;
}

/* One comparison covers the arguments and whether they are sound, as they are in most steps. */
static mesh_status agree_on_step(const mesh_lm *lm, mesh_status planned)
{
    if (mesh_size(lm->mesh) == 1) return planned;
    mesh_step_size size = lm->size;
    if (planned != MESH_OK)
        return mesh_first_failure(
            mesh_require_same(lm->mesh, "a step that fails: %s", mesh_error()), planned);
    return mesh_require_same(
        lm->mesh, "a step of %d tokens with %d rows of logits (%016" PRIx64 ")", size.rows,
        size.picks, mesh_fingerprint(0, lm->entries, size.rows * sizeof *lm->entries));
}

static mesh_status make_room_for_logits(mesh_lm *lm)
{
    if (lm->size.picks <= lm->logits_room) return MESH_OK;
    size_t cols = mesh_rank(lm->mesh) == 0 ? lm->config.vocabulary
                                           : mesh_lm_share(lm, MESH_AXIS_VOCABULARY).count;
    mesh_status status = mesh_agree(
        lm->mesh, mesh_buffer_reserve(mesh_own_device(lm->mesh), MESH_MEMORY_PINNED,
                                      lm->size.picks * cols * sizeof(float), &lm->logits));
    lm->logits_room = status == MESH_OK ? lm->size.picks : 0;
    return status;
}

mesh_status mesh_lm_run(mesh_lm *lm, const mesh_span *spans, int span_count)
{
    mesh_status status = agree_on_step(lm, plan_step(lm, spans, span_count));
    if (status == MESH_OK) status = make_room_for_logits(lm);
    if (status != MESH_OK) return status;

    status = mesh_agree(lm->mesh, mesh_lm_step(lm));
    lm->is_broken = status != MESH_OK;
    for (int i = 0; i < span_count; i++)
        lm->sequences[spans[i].sequence].length += spans[i].count;
    return status;
}

const float *mesh_lm_logits(const mesh_lm *lm)
{
    return mesh_rank(lm->mesh) == 0 && lm->logits ? mesh_buffer_host(lm->logits) : NULL;
}

mesh_status mesh_lm_rewind(mesh_lm *lm, int sequence, int length)
{
    mesh_status status = check_sequence(lm, sequence);
    if (status != MESH_OK) return status;
    if (length < 0 || length > lm->sequences[sequence].length)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "sequence %d has %d tokens, and cannot go back to %d",
                         sequence, lm->sequences[sequence].length, length);
    lm->sequences[sequence].length = length;
    return MESH_OK;
}
