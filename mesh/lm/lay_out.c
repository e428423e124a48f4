/* The transformer's wiring: from a model's parts to one rank's stages and parameters. */
#include <math.h>
#include <string.h>

#include "mesh/lm/shard.h"
#include "rt/util.h"

enum { BAND_FLOATS = 1 << 21 }; /* go to the device at once: 16 rows of the longest, and more */

typedef struct builder {
    mesh_lm *lm;
    mesh_engine_plan *plan;
    const mesh_model *model;
    mesh_buffer *band; /* NULL while only the sizes are wanted */
    mesh_status status;
} builder;

/* Returns the band as `floats` zeros, or NULL if nothing is to be read. */
static float *clear_band(const builder *build, int64_t floats)
{
    if (!build->band || build->status != MESH_OK) return NULL;
    return memset(mesh_buffer_host(build->band), 0, floats * sizeof(float));
}

static void append_band(builder *build, int64_t floats)
{
    mesh_copy copy =
        mesh_copy_run(build->plan->parameter_floats * sizeof(float), floats * sizeof(float));
    if (build->band && build->status == MESH_OK)
        build->status = mesh_buffer_write(mesh_engine_parameters(build->lm->engine), copy,
                                          mesh_buffer_host(build->band));
    build->plan->parameter_floats += floats;
}

/* Each of these three appends parameters, padded with zeros, and returns where they start. */
static int64_t append_matrix(builder *build, mesh_part part, mesh_range rows)
{
    mesh_ranks *mesh = build->lm->mesh;
    mesh_part_layout layout = {mesh_engine_panel(mesh_own_device(mesh)), mesh_aligned(part.cols),
                               mesh_describe(mesh, mesh_rank(mesh))->threads};
    int64_t start = build->plan->parameter_floats;
    int at_once = (int)(BAND_FLOATS / layout.pitch) & -MESH_ALIGNMENT;
    for (int done = 0; done < rows.count; done += at_once) {
        int count = (int)mesh_min(at_once, rows.count - done);
        bool is_padded = count % MESH_ALIGNMENT || part.cols % MESH_ALIGNMENT;
        int64_t floats = mesh_aligned(count) * layout.pitch;
        float *band = clear_band(build, is_padded ? floats : 0);
        if (band) build->status = mesh_part_read(part, rows.first + done, count, layout, band);
        append_band(build, floats);
    }
    return start;
}

static int64_t append_bias(builder *build, mesh_part part, mesh_range rows)
{
    int64_t start = build->plan->parameter_floats;
    if (!part.bias) return MESH_NONE;
    float *band = clear_band(build, mesh_aligned(rows.count));
    if (band && rows.count) build->status = mesh_part_read_bias(part, rows.first, rows.count, band);
    append_band(build, mesh_aligned(rows.count));
    return start;
}

static int64_t append_norm(builder *build, mesh_part part)
{
    int64_t start = build->plan->parameter_floats;
    float *band = clear_band(build, mesh_aligned(part.cols));
    if (band) build->status = mesh_part_read(part, 0, 1, (mesh_part_layout){1, part.cols, 1}, band);
    append_band(build, mesh_aligned(part.cols));
    append_bias(build, part, (mesh_range){0, part.cols});
    return start;
}

/* `layer` counts from this rank's first. */
static mesh_part part_of(const builder *build, int layer, mesh_role role)
{
    return mesh_model_part(build->model, mesh_lm_share(build->lm, MESH_AXIS_LAYERS).first + layer,
                           role);
}

static mesh_stage *add_stage(builder *build, enum mesh_operation operation, int layer, int in,
                             int out)
{
    mesh_stage *stage = &build->plan->stages[build->plan->stage_count++];
    *stage = (mesh_stage){.bias = MESH_NONE,
                          .norm = MESH_NONE,
                          .operation = operation,
                          .in = in,
                          .out = out,
                          .residual = MESH_NONE,
                          .in_layer = layer,
                          .out_layer = layer};
    return stage;
}

static void add_norm(builder *build, mesh_stage *stage, mesh_role role)
{
    stage->norm = append_norm(build, part_of(build, stage->in_layer, role));
    stage->scalar = build->lm->config.epsilon;
}

/* Adds this rank's outputs of a matrix, among all ranks' from column `out` on. */
static mesh_stage *add_projection(builder *build, int layer, mesh_role role, mesh_axis axis, int in,
                                  int out, int residual)
{
    mesh_range own = mesh_lm_share(build->lm, axis);
    mesh_part part = part_of(build, layer, role);
    mesh_stage *stage = add_stage(build, MESH_PROJECT, layer, in, out + own.first);
    stage->n = own.count;
    stage->k = part.cols;
    stage->weights = append_matrix(build, part, own);
    stage->bias = append_bias(build, part, own);
    if (residual != MESH_NONE) stage->residual = residual + own.first;
    return stage;
}

static void add_attention(builder *build, int layer)
{
    const mesh_columns *cols = &build->lm->columns;
    mesh_engine_plan *plan = build->plan;
    mesh_range own = mesh_lm_share(build->lm, MESH_AXIS_HEADS);

    /* The queries, keys and values of this rank's heads make one matrix. */
    mesh_stage *stage = add_stage(build, MESH_PROJECT, layer, cols->input, cols->heads);
    add_norm(build, stage, MESH_ATTENTION_NORM);
    stage->n = 3 * mesh_aligned(own.count);
    stage->k = plan->width;
    stage->weights = plan->parameter_floats;
    for (mesh_role role = MESH_QUERIES_MATRIX; role <= MESH_VALUES_MATRIX; role++)
        append_matrix(build, part_of(build, layer, role), own);
    stage->bias = plan->parameter_floats;
    for (mesh_role role = MESH_QUERIES_MATRIX; role <= MESH_VALUES_MATRIX; role++)
        append_bias(build, part_of(build, layer, role), own);

    stage = add_stage(build, MESH_ATTEND, layer, cols->heads, cols->mixed + own.first);
    stage->n = own.count / plan->head_size;
    stage->k = plan->head_size;
    stage->scalar = 1 / sqrtf((float)plan->head_size);
    int64_t floats = stage->n * plan->cache_positions * mesh_aligned(plan->head_size);
    stage->weights = plan->cache_floats;
    stage->bias = plan->cache_floats + floats;
    plan->cache_floats += 2 * floats;

    add_projection(build, layer, MESH_ATTENTION_OUT, MESH_AXIS_WIDTH, cols->mixed, cols->middle,
                   cols->input);
}

static void add_feed_forward(builder *build, int layer)
{
    const mesh_columns *cols = &build->lm->columns;
    mesh_stage *up = add_projection(build, layer, MESH_FEED_UP, MESH_AXIS_HIDDEN, cols->middle,
                                    cols->hidden, MESH_NONE);
    add_norm(build, up, MESH_FEED_NORM);
    up->activation = build->lm->config.activation;
    mesh_stage *down = add_projection(build, layer, MESH_FEED_DOWN, MESH_AXIS_WIDTH, cols->hidden,
                                      cols->input, cols->middle);
    down->out_layer++;
}

static void add_stages(builder *build)
{
    const mesh_lm *lm = build->lm;
    mesh_range vocabulary = mesh_lm_share(lm, MESH_AXIS_VOCABULARY);
    mesh_part tokens = part_of(build, 0, MESH_TOKEN_TABLE), head = part_of(build, 0, MESH_HEAD);
    bool has_ends = lm->split == MESH_SPLIT_TENSOR || mesh_rank(lm->mesh) == 0;
    if (has_ends) {
        mesh_stage *embed = add_stage(build, MESH_EMBED, 0, 0, lm->columns.input);
        embed->first_token = vocabulary.first;
        embed->n = vocabulary.count;
        embed->k = lm->config.width;
        embed->weights = append_matrix(build, tokens, vocabulary);
        embed->bias = append_matrix(build, part_of(build, 0, MESH_POSITION_TABLE),
                                    (mesh_range){0, build->plan->context});
    }
    for (int layer = 0; layer < build->plan->layers; layer++) {
        add_attention(build, layer);
        add_feed_forward(build, layer);
    }
    if (has_ends) {
        mesh_stage *predict =
            add_stage(build, MESH_PREDICT, build->plan->layers, lm->columns.input, 0);
        add_norm(build, predict, MESH_FINAL_NORM);
        predict->n = vocabulary.count;
        predict->k = lm->config.width;
        predict->weights = head.weights == tokens.weights ? build->plan->stages[0].weights
                                                          : append_matrix(build, head, vocabulary);
    }
}

static void lay_out_sheet(mesh_lm *lm)
{
    int width = mesh_aligned(lm->config.width);
    mesh_columns *cols = &lm->columns;
    cols->heads = cols->input + width;
    cols->mixed = cols->heads + 3 * mesh_aligned(mesh_lm_share(lm, MESH_AXIS_HEADS).count);
    cols->middle = cols->mixed + width;
    cols->hidden = cols->middle + width;
    lm->plan.spare_col = cols->hidden + mesh_aligned(lm->config.hidden);
    /* An odd number of cache lines, so that the rows do not share cache sets. */
    lm->plan.layer_cols = (lm->plan.spare_col + width) | MESH_ALIGNMENT;
}

mesh_status mesh_lm_lay_out(mesh_lm *lm, const mesh_model *model)
{
    builder build = {lm, &lm->plan, model};
    lay_out_sheet(lm);
    lm->plan.stage_count = 0;
    lm->plan.parameter_floats = lm->plan.cache_floats = 0;
    if (lm->engine)
        build.status = mesh_buffer_create(mesh_own_device(lm->mesh), MESH_MEMORY_PINNED,
                                          BAND_FLOATS * sizeof(float), &build.band);

    fenv_t callers = mesh_enter_ieee();
    add_stages(&build);
    fesetenv(&callers);
    mesh_buffer_free(build.band);
    return build.status;
}
