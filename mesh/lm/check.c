/* Feeds a model to mesh_ref, one layer at a time, and compares logits. */
#include <stdlib.h>

#include "mesh/lm/generate.h"
#include "ref/transformer.h"
#include "rt/util.h"

enum { HEAD_ROWS_AT_ONCE = 4096 };

typedef struct checker {
    const mesh_model *model;
    const mesh_model_config *config;
    mesh_ref_shape shape;
    mesh_status status;
} checker;

static float *new_floats(checker *self, int64_t count)
{
    float *floats = self->status == MESH_OK ? calloc(count, sizeof *floats) : NULL;
    if (self->status == MESH_OK && !floats) self->status = mesh_out_of_memory();
    return floats;
}

/* The caller frees `weights`, which the bias follows. A `count` of 0 reads all rows. */
static mesh_ref_weights read_part(checker *self, int layer, mesh_role role, int first, int count)
{
    mesh_part part = mesh_model_part(self->model, layer, role);
    count = count ? count : part.rows;
    int64_t floats = (int64_t)count * part.cols;
    bool is_norm = role == MESH_ATTENTION_NORM || role == MESH_FEED_NORM || role == MESH_FINAL_NORM;
    int biases = is_norm ? part.cols : count;
    mesh_ref_weights out = {new_floats(self, floats + biases)};
    if (!out.weights) return out;
    self->status = mesh_part_read(
        part, first, count, (mesh_part_layout){1, part.cols, self->shape.threads}, out.weights);
    if (part.bias) out.bias = out.weights + floats;
    if (part.bias && self->status == MESH_OK)
        self->status = mesh_part_read_bias(part, first, biases, out.bias);
    return out;
}

static void embed(checker *self, const int32_t *ids, int count, float *x)
{
    for (int i = 0; i < count && self->status == MESH_OK; i++) {
        mesh_ref_weights token = read_part(self, 0, MESH_TOKEN_TABLE, ids[i], 1);
        mesh_ref_weights position = read_part(self, 0, MESH_POSITION_TABLE, i, 1);
        if (self->status == MESH_OK)
            mesh_ref_embed(&self->shape, token.weights, position.weights,
                           x + (int64_t)i * self->shape.width);
        free(token.weights);
        free(position.weights);
    }
}

static void apply_layer(checker *self, int index, int count, float *x)
{
    mesh_ref_weights parts[MESH_LAYER_ROLES];
    for (mesh_role role = 0; role < MESH_LAYER_ROLES; role++)
        parts[role] = read_part(self, index, role, 0, 0);
    mesh_ref_layer layer = {parts[MESH_ATTENTION_NORM], parts[MESH_QUERIES_MATRIX],
                            parts[MESH_KEYS_MATRIX],    parts[MESH_VALUES_MATRIX],
                            parts[MESH_ATTENTION_OUT],  parts[MESH_FEED_NORM],
                            parts[MESH_FEED_UP],        parts[MESH_FEED_DOWN]};
    if (self->status == MESH_OK && !mesh_ref_apply_layer(&self->shape, &layer, count, x))
        self->status = mesh_out_of_memory();
    for (mesh_role role = 0; role < MESH_LAYER_ROLES; role++)
        free(parts[role].weights);
}

static void compare(mesh_check *check, int64_t row, int64_t col, float got, float want)
{
    check->checked++;
    if (mesh_to_bits(got) == mesh_to_bits(want)) return;
    if (check->mismatches++ && row >= check->first.row) return;
    check->first.row = row;
    check->first.col = col;
    check->first.got = mesh_to_bits(got);
    check->first.want = mesh_to_bits(want);
}

/* `x` has the rows that gave `logits` from row `first` on. */
static void compare_head(checker *self, const float *x, int64_t first, int rows,
                         const float *logits, mesh_check *check)
{
    int vocabulary = self->config->vocabulary;
    mesh_ref_weights norm = read_part(self, 0, MESH_FINAL_NORM, 0, 0);
    float *want = new_floats(self, (int64_t)rows * HEAD_ROWS_AT_ONCE);
    for (int col = 0; col < vocabulary && self->status == MESH_OK; col += HEAD_ROWS_AT_ONCE) {
        int cols = (int)mesh_min(HEAD_ROWS_AT_ONCE, vocabulary - col);
        mesh_ref_weights head = read_part(self, 0, MESH_HEAD, col, cols);
        if (self->status == MESH_OK &&
            !mesh_ref_predict(&self->shape, norm, head, cols, rows, x, want))
            self->status = mesh_out_of_memory();
        for (int64_t i = 0; i < rows && self->status == MESH_OK; i++)
            for (int64_t j = 0; j < cols; j++)
                compare(check, first + i, col + j, logits[(first + i) * vocabulary + col + j],
                        want[i * cols + j]);
        free(head.weights);
    }
    free(want);
    free(norm.weights);
}

mesh_status mesh_model_check(const mesh_model *model, mesh_prompt text, int64_t first_row,
                             const float *logits, int threads, mesh_check *check)
{
    const mesh_model_config *config = mesh_model_describe(model);
    checker self = {model,
                    config,
                    {config->width, config->hidden, config->heads, config->epsilon,
                     config->activation, (int)mesh_max(threads, 1)},
                    mesh_model_check_ids(config, text.ids, text.count)};
    if (first_row < 0) return MESH_FAIL(MESH_ERR_ARGUMENT, "rows count from 0");
    for (int64_t row = first_row; row < text.count && self.status == MESH_OK;) {
        mesh_text_window window = mesh_window_for_row(config->context, text.count, row);
        int count = (int)(window.end - window.first);
        float *x = new_floats(&self, (int64_t)count * config->width);
        embed(&self, text.ids + window.first, count, x);
        for (int layer = 0; layer < config->layers && self.status == MESH_OK; layer++)
            apply_layer(&self, layer, count, x);
        if (self.status == MESH_OK)
            compare_head(&self, x + (row - window.first) * config->width, row - first_row,
                         (int)(window.end - row), logits, check);
        free(x);
        row = window.end;
    }
    return self.status;
}

double mesh_model_check_cost(const mesh_model_config *config, int64_t count, int64_t first_row)
{
    double tokens = count > config->context ? 2.0 * (double)count : (double)count;
    double seen = (double)mesh_min(count, config->context), width = config->width;
    return tokens * config->layers * width * (4 * width + 2.0 * config->hidden + 2 * seen) +
           (double)(count - first_row) * config->vocabulary * width;
}
