/* The build compiles this once for each kind of vector. A lane owns a sum, as a GPU thread does. */
#include "kernels/lm/cpu_loops.h"

#include <math.h>
#include <stdbool.h>

#include "kernels/lm/formulas.h"
#include "rt/cpu/vector.h"
#include "rt/util.h"

enum {
    ROWS = 6,
    PANELS = sizeof(mesh_lanes) == 64 ? 4 : 2, /* fills 32 or 16 registers */
    OUTPUTS = PANELS * MESH_LANES,
    PREFETCH_FLOATS = 256,
};

/* Returns the mean of `count` terms, or of their squared distances from `mean`. */
MESH_FUNCTION float average(const float *x, int count, bool squares, float mean)
{
    mesh_nest nest = {0};
    for (int first = 0; first < count; first += MESH_RUN) {
        float total = 0;
        for (int i = first; i < mesh_min(first + MESH_RUN, count); i++)
            total = total + (squares ? (x[i] - mean) * (x[i] - mean) : x[i]);
        mesh_nest_add(&nest, first / MESH_RUN, total);
    }
    return mesh_nest_total(nest) / (float)count;
}

static void normalize(const mesh_step *step, const mesh_stage *stage, int row, float *out)
{
    const float *x = mesh_stage_input(step, stage, row), *gains = step->parameters + stage->norm;
    const float *shifts = gains + mesh_aligned(stage->k);
    int count = stage->k;
    float mean = average(x, count, false, 0);
    float deviation = sqrtf(average(x, count, true, mean) + stage->scalar);
    for (int i = 0; i < count; i++)
        out[i] = mesh_normalized(x[i], mean, deviation, gains[i], shifts[i]);
}

/* The operands of up to ROWS by OUTPUTS sums. A row or panel that is lacking repeats the last. */
typedef struct patch {
    const float *inputs[ROWS], *panels[PANELS];
    int terms;
} patch;

/* `rows` is a constant, so the sums stay in registers. */
MESH_FUNCTION void sum_rows(int rows, patch at, float out[ROWS][OUTPUTS])
{
    mesh_lanes sums[ROWS][PANELS] = {0};
    for (int64_t term = 0; term < at.terms; term++) {
        MESH_UNROLL
        for (int p = 0; p < PANELS; p++) {
            const float *weights = at.panels[p] + term * MESH_LANES;
            __builtin_prefetch(weights + PREFETCH_FLOATS);
            MESH_UNROLL
            for (int i = 0; i < rows; i++)
                sums[i][p] = sums[i][p] + at.inputs[i][term] * mesh_lanes_load(weights);
        }
    }
    MESH_UNROLL
    for (int i = 0; i < rows; i++) {
        MESH_UNROLL
        for (int p = 0; p < PANELS; p++)
            mesh_lanes_store(&out[i][p * MESH_LANES], sums[i][p]);
    }
}

__attribute__((noinline)) static void sum_patch(int rows, patch at, float out[ROWS][OUTPUTS])
{
    if (rows > 4)
        sum_rows(ROWS, at, out);
    else if (rows > 2)
        sum_rows(4, at, out);
    else if (rows > 1)
        sum_rows(2, at, out);
    else
        sum_rows(1, at, out);
}

MESH_FUNCTION void finish_as(int activation, const float *sums, const float *bias,
                             const float *residual, int count, float *restrict out)
{
    for (int i = 0; i < count; i++)
        out[i] = mesh_finished(sums[i], bias[i], activation, residual[i]);
}

static void finish(const mesh_step *step, const mesh_stage *stage, const float *sums, int row,
                   int output, int count)
{
    static const float no_bias[OUTPUTS], no_residual[OUTPUTS] = {[0 ... OUTPUTS - 1] = -0.0F};
    const float *bias =
        stage->bias == MESH_NONE ? no_bias : step->parameters + stage->bias + output;
    const float *residual = stage->residual == MESH_NONE
                                ? no_residual
                                : mesh_cell(step, row, 0, stage->residual + output);
    float *out = mesh_stage_output(step, stage, row) + output;
    if (stage->activation == MESH_GELU_TANH)
        finish_as(MESH_GELU_TANH, sums, bias, residual, count, out);
    else if (stage->activation == MESH_GELU_ERF)
        finish_as(MESH_GELU_ERF, sums, bias, residual, count, out);
    else
        finish_as(MESH_IDENTITY, sums, bias, residual, count, out);
}

static void project(const mesh_step *step, const mesh_stage *stage, const float *inputs,
                    mesh_cpu_block block)
{
    int last_row = block.row + block.rows - 1, end = block.output + block.outputs;
    patch at = {.terms = stage->k};
    for (int output = block.output; output < end; output += OUTPUTS) {
        for (int p = 0; p < PANELS; p++) {
            int first = (int)mesh_min(output + p * MESH_LANES, (end - 1) & -MESH_LANES);
            at.panels[p] = step->parameters + stage->weights +
                           mesh_weight_index(MESH_LANES, stage->k, first, 0);
        }
        for (int row = block.row; row <= last_row; row += ROWS) {
            int rows = (int)mesh_min(ROWS, last_row + 1 - row);
            float sums[ROWS][OUTPUTS];
            for (int i = 0; i < ROWS; i++)
                at.inputs[i] = inputs + mesh_min(row + i, last_row) * step->pitch;
            sum_patch(rows, at, sums);
            for (int i = 0; i < rows; i++)
                finish(step, stage, sums[i], row + i, output, (int)mesh_min(OUTPUTS, end - output));
        }
    }
}

/* Scores a page of keys at a time. Those past `count` are left out of the maximum. */
static float score(const float *query, const float *keys, const mesh_stage *stage, int count,
                   float *restrict scores)
{
    enum { VECTORS = MESH_RUN / MESH_LANES };
    for (int first = 0; first < count; first += MESH_RUN) {
        const float *page =
            keys + mesh_key_index(MESH_CPU_KEY_GROUP, mesh_aligned(stage->k), first, 0);
        mesh_lanes sums[VECTORS] = {0};
        for (int term = 0; term < stage->k; term++) {
            MESH_UNROLL
            for (int v = 0; v < VECTORS; v++)
                sums[v] = sums[v] +
                          query[term] * mesh_lanes_load(page + term * MESH_RUN + v * MESH_LANES);
        }
        MESH_UNROLL
        for (int v = 0; v < VECTORS; v++)
            mesh_lanes_store(scores + first + v * MESH_LANES, sums[v] * stage->scalar);
    }
    int32_t maximum = MESH_LOWEST_ORDER;
    for (int i = 0; i < count; i++)
        maximum = mesh_order_of(scores[i]) > maximum ? mesh_order_of(scores[i]) : maximum;
    return mesh_float_in_order(maximum);
}

static void attend(const mesh_step *step, const mesh_stage *stage, int row, int head,
                   float *restrict weights)
{
    const float *cache = step->cache + mesh_head_start(step, stage, row, head),
                *values = cache + stage->bias;
    int count = step->entries[row].position + 1, pitch = mesh_aligned(stage->k);
    float maximum = score(mesh_head_input(step, stage, row, head, MESH_QUERY),
                          cache + stage->weights, stage, count, weights);
    for (int i = 0; i < count; i++)
        weights[i] = mesh_exp(weights[i] - maximum);

    mesh_nest mixed[pitch], total = {0};
    memset(mixed, 0, sizeof mixed);
    for (int first = 0; first < count; first += MESH_RUN) {
        int end = (int)mesh_min(first + MESH_RUN, count);
        float run_total = 0;
        for (int i = first; i < end; i++)
            run_total = run_total + weights[i];
        mesh_nest_add(&total, first / MESH_RUN, run_total);

        float sums[pitch];
        for (int term = 0; term < pitch; term += MESH_LANES) {
            mesh_lanes sum = {0};
            for (int64_t i = first; i < end; i++)
                sum = sum + weights[i] * mesh_lanes_load(values + i * pitch + term);
            mesh_lanes_store(sums + term, sum);
        }
        for (int term = 0; term < pitch; term++)
            mesh_nest_add(&mixed[term], first / MESH_RUN, sums[term]);
    }
    float *out = mesh_stage_output(step, stage, row) + head * stage->k;
    for (int term = 0; term < stage->k; term++)
        out[term] = mesh_canonical_f32(mesh_nest_total(mixed[term]) / mesh_nest_total(total));
}

const mesh_lm_loops MESH_CPU_VARIANT(mesh_lm_loops) = {MESH_LANES, ROWS,    OUTPUTS,
                                                       normalize,  project, attend};
