#include "ref/transformer.h"

#include <math.h>
#include <stdlib.h>

#include "ref/activation.h"
#include "ref/ieee.h"
#include "ref/ref.h"

static float nested(int count, const float *terms)
{
    return (float)mesh_ref_nested_sum(MESH_F32, count, terms);
}

static void normalize(const mesh_ref_shape *shape, mesh_ref_weights norm, int count, const float *x,
                      float *y)
{
    int width = shape->width;
    for (int row = 0; row < count; row++, x += width, y += width) {
        float mean = nested(width, x) / (float)width;
        for (int i = 0; i < width; i++)
            y[i] = (x[i] - mean) * (x[i] - mean);
        float variance = nested(width, y) / (float)width;
        for (int i = 0; i < width; i++)
            y[i] =
                (x[i] - mean) / sqrtf(variance + shape->epsilon) * norm.weights[i] + norm.bias[i];
    }
}

static void project(const mesh_ref_shape *shape, mesh_ref_weights matrix, int count, int inputs,
                    int outputs, const float *x, float *y)
{
#pragma omp parallel for num_threads(shape->threads)
    for (int64_t j = 0; j < outputs; j++)
        mesh_ref_gemm(MESH_F32, count, 1, inputs, 1, (mesh_ref_matrix){(float *)x, inputs, 1},
                      (mesh_ref_matrix){matrix.weights + j * inputs, 1, 0}, 0,
                      (mesh_ref_matrix){y + j, outputs, 0});
    for (int64_t i = 0; matrix.bias && i < (int64_t)count * outputs; i++)
        y[i] = y[i] + matrix.bias[i % outputs];
}

/* One query, and the `count` keys and values up to its position. `e` has room for 2 * count. */
static void attend(const mesh_ref_shape *shape, int count, const float *query, const float *keys,
                   const float *values, float *e, float *out)
{
    int size = shape->width / shape->heads;
    float maximum = -INFINITY, *terms = e + count;
    for (int64_t p = 0; p < count; p++) {
        float sum = 0;
        for (int i = 0; i < size; i++)
            sum = sum + query[i] * keys[p * shape->width + i];
        e[p] = sum * (1 / sqrtf((float)size));
        maximum = mesh_max_f32(maximum, e[p]);
    }
    for (int p = 0; p < count; p++)
        e[p] = mesh_exp(e[p] - maximum);

    float total = nested(count, e);
    for (int i = 0; i < size; i++) {
        for (int64_t p = 0; p < count; p++)
            terms[p] = e[p] * values[p * shape->width + i];
        out[i] = nested(count, terms) / total;
    }
}

static void add(int64_t count, const float *y, float *x)
{
    for (int64_t i = 0; i < count; i++)
        x[i] = y[i] + x[i];
}

void mesh_ref_embed(const mesh_ref_shape *shape, const float *token, const float *position,
                    float *x)
{
    fenv_t callers = mesh_enter_ieee();
    for (int i = 0; i < shape->width; i++)
        x[i] = token[i] + position[i];
    fesetenv(&callers);
}

bool mesh_ref_apply_layer(const mesh_ref_shape *shape, const mesh_ref_layer *layer, int count,
                          float *x)
{
    int width = shape->width, hidden = shape->hidden;
    int64_t all = (int64_t)count * width, all_hidden = (int64_t)count * hidden;
    float *y = calloc(5 * all + all_hidden + 2L * count, sizeof *y);
    if (!y) return false;
    float *q = y + all, *k = q + all, *v = k + all, *mixed = v + all, *h = mixed + all,
          *e = h + all_hidden;
    fenv_t callers = mesh_enter_ieee();

    normalize(shape, layer->attention_norm, count, x, y);
    project(shape, layer->query, count, width, width, y, q);
    project(shape, layer->key, count, width, width, y, k);
    project(shape, layer->value, count, width, width, y, v);
    for (int64_t row = 0; row < count; row++)
        for (int col = 0; col < width; col += width / shape->heads)
            attend(shape, (int)row + 1, q + row * width + col, k + col, v + col, e,
                   mixed + row * width + col);
    project(shape, layer->attention_out, count, width, width, mixed, y);
    add(all, y, x);

    normalize(shape, layer->feed_norm, count, x, y);
    project(shape, layer->feed_up, count, width, hidden, y, h);
    for (int64_t i = 0; i < all_hidden; i++)
        h[i] = mesh_activate(shape->activation, h[i]);
    project(shape, layer->feed_down, count, hidden, width, h, y);
    add(all, y, x);

    fesetenv(&callers);
    free(y);
    return true;
}

bool mesh_ref_predict(const mesh_ref_shape *shape, mesh_ref_weights norm, mesh_ref_weights head,
                      int outputs, int count, const float *x, float *logits)
{
    float *y = calloc((size_t)count * shape->width, sizeof *y);
    if (!y) return false;
    fenv_t callers = mesh_enter_ieee();
    normalize(shape, norm, count, x, y);
    project(shape, head, count, shape->width, outputs, y, logits);
    fesetenv(&callers);
    free(y);
    return true;
}
