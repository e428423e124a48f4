/*
 * Device code: one block attends for MESH_QUERIES adjacent positions of a sequence, in one head.
 * The queries share each load of a key or a value. All of a query's scores are kept, so that its
 * maximum is known before any weight is made, and nothing is ever rescaled.
 */
#ifndef MESH_KERNELS_LM_ATTENTION_H
#define MESH_KERNELS_LM_ATTENTION_H

#include "kernels/lm/step.h"

#define MESH_HEAD_PITCH ((MESH_HEAD_SIZE + MESH_ALIGNMENT - 1) & -MESH_ALIGNMENT)
#define MESH_HEAD_PAIRS (MESH_HEAD_PITCH / 2)
#define MESH_TOTALS_PITCH (MESH_HEAD_PITCH + 4) /* the weights' own total comes last */
#define MESH_OUTPUTS_EACH ((MESH_QUERIES * MESH_HEAD_PITCH + MESH_THREADS - 1) / MESH_THREADS)
#define MESH_KEY_QUADS_AT_ONCE 16
#define MESH_POSITIONS_AT_ONCE (MESH_QUERIES == 1 ? MESH_RUN : 8)

typedef struct __attribute__((aligned(8))) mesh_pair {
    float at[2];
} mesh_pair;

typedef struct mesh_attention {
    mesh_shared queries, maxima, weights, totals;
    MESH_GLOBAL const float *keys, *values;
    int first, count; /* the queries' positions */
} mesh_attention;

MESH_FUNCTION mesh_attention mesh_attention_in(mesh_shared scratch)
{
    const int queries = 4 * MESH_QUERIES * MESH_HEAD_PITCH, maxima = 16 * MESH_QUERIES;
    const int weights = 4 * MESH_QUERIES * MESH_CONTEXT;
    mesh_attention job = {mesh_shared_part(scratch, 0, queries),
                          mesh_shared_part(scratch, queries, maxima),
                          mesh_shared_part(scratch, queries + maxima, weights),
                          mesh_shared_from(scratch, queries + maxima + weights)};
    return job;
}

/** Waits for one term of a row's key and value, and stores them in the cache. */
MESH_FUNCTION void mesh_attention_remember(const mesh_step *step, const mesh_stage *stage, int row,
                                           int head, int term)
{
    MESH_GLOBAL const float *key = mesh_head_input(step, stage, row, head, MESH_KEY) + term;
    MESH_GLOBAL const float *value = mesh_head_input(step, stage, row, head, MESH_VALUE) + term;
    float seen_key, seen_value;
    do {
        seen_key = mesh_peek(key);
        seen_value = mesh_peek(value);
    } while (mesh_is_pending(seen_key) | mesh_is_pending(seen_value));
    mesh_remember(step, stage, row, head, term, seen_key, seen_value);
}

/* The block's second half starts it, since its first threads may be waiting for keys. */
MESH_FUNCTION void mesh_attention_receive(const mesh_ctx *ctx, const mesh_attention *job,
                                          const mesh_step *step, const mesh_stage *stage, int row,
                                          int head)
{
    for (int i = (ctx->thread + MESH_THREADS / 2) % MESH_THREADS;
         i < MESH_QUERIES * MESH_HEAD_PITCH; i += MESH_THREADS) {
        int query = i / MESH_HEAD_PITCH, term = i % MESH_HEAD_PITCH;
        MESH_GLOBAL const float *slot =
            mesh_head_input(step, stage, row + query, head, MESH_QUERY) + term;
        bool exists = query < job->count && term < MESH_HEAD_SIZE;
        MESH_AT(float, job->queries, i) = exists ? mesh_settle(slot, mesh_peek(slot)) : 0;
        if (term == 0) MESH_AT(int32_t, job->maxima, query) = MESH_LOWEST_ORDER;
    }
}

/* Peeks keep their order, so all are in flight together. Plain loads would go one by one. */
MESH_FUNCTION void mesh_attention_add_terms(const mesh_attention *job, int position, int first,
                                            float *sums)
{
    MESH_GLOBAL const float *keys =
        job->keys + mesh_key_index(MESH_KEY_GROUP, MESH_HEAD_PITCH, position, first);
    mesh_quad key[MESH_KEY_QUADS_AT_ONCE];
    MESH_UNROLL
    for (int i = 0; i < MESH_KEY_QUADS_AT_ONCE && first + 4 * i < MESH_HEAD_PITCH; i++)
        key[i] = mesh_peek_quad(keys + mesh_key_index(MESH_KEY_GROUP, MESH_HEAD_PITCH, 0, 4 * i));
    MESH_UNROLL
    for (int i = 0; i < MESH_KEY_QUADS_AT_ONCE && first + 4 * i < MESH_HEAD_PITCH; i++) {
        MESH_UNROLL
        for (int q = 0; q < MESH_QUERIES; q++)
            sums[q] = mesh_add_products(
                sums[q], MESH_AT(mesh_quad, job->queries, (q * MESH_HEAD_PITCH + first) / 4 + i),
                key[i]);
    }
}

/* A thread takes a position. The maximum may miss a NaN, which still reaches every output. */
MESH_FUNCTION void mesh_attention_score(const mesh_ctx *ctx, const mesh_attention *job, float scale)
{
    int32_t maxima[MESH_QUERIES];
    MESH_UNROLL
    for (int q = 0; q < MESH_QUERIES; q++)
        maxima[q] = MESH_LOWEST_ORDER;

    MESH_NO_UNROLL
    for (int position = ctx->thread; position < job->first + job->count; position += MESH_THREADS) {
        float sums[MESH_QUERIES] = {0};
        MESH_UNROLL
        for (int first = 0; first < MESH_HEAD_PITCH; first += 4 * MESH_KEY_QUADS_AT_ONCE)
            mesh_attention_add_terms(job, position, first, sums);
        MESH_UNROLL
        for (int q = 0; q < MESH_QUERIES; q++) {
            float score = sums[q] * scale;
            MESH_AT(float, job->weights, q *MESH_CONTEXT + position) = score;
            if (position <= job->first + q && mesh_order_of(score) > maxima[q])
                maxima[q] = mesh_order_of(score);
        }
    }
    MESH_UNROLL
    for (int q = 0; q < MESH_QUERIES; q++)
        MESH_ATOMIC_MAX(&MESH_AT(int32_t, job->maxima, q), maxima[q]);
}

/* Turns the scores into weights, with zeros from a query's own position to the end of the runs. */
MESH_FUNCTION void mesh_attention_weigh(const mesh_ctx *ctx, const mesh_attention *job, int runs)
{
    MESH_NO_UNROLL
    for (int position = ctx->thread; position < runs * MESH_RUN; position += MESH_THREADS) {
        MESH_UNROLL
        for (int q = 0; q < MESH_QUERIES; q++) {
            MESH_LOCAL float *weight = &MESH_AT(float, job->weights, q *MESH_CONTEXT + position);
            float maximum = mesh_float_in_order(MESH_AT(int32_t, job->maxima, q));
            *weight =
                position <= job->first + q && q < job->count ? mesh_exp(*weight - maximum) : 0;
        }
    }
}

/* A thread takes two terms of the values in one run of positions. */
MESH_FUNCTION void mesh_attention_sum_run(const mesh_attention *job, int run, int pair,
                                          mesh_shared totals)
{
    const mesh_pair zeros = {{0, 0}};
    float sums[MESH_QUERIES][3] = {{0}};
    MESH_NO_UNROLL
    for (int done = 0; done < MESH_RUN; done += MESH_POSITIONS_AT_ONCE) {
        int start = run * MESH_RUN + done;
        MESH_GLOBAL const mesh_pair *from =
            (MESH_GLOBAL const mesh_pair *)job->values + start * MESH_HEAD_PAIRS + pair;
        mesh_pair values[MESH_POSITIONS_AT_ONCE];
        MESH_UNROLL
        for (int i = 0; i < MESH_POSITIONS_AT_ONCE; i++)
            values[i] = i < job->first + job->count - start ? from[i * MESH_HEAD_PAIRS] : zeros;
        mesh_shared from_start = mesh_shared_from(job->weights, 4 * start);
        mesh_quad weights[MESH_QUERIES];
        MESH_UNROLL
        for (int i = 0; i < MESH_POSITIONS_AT_ONCE; i++) {
            MESH_UNROLL
            for (int q = 0; q < MESH_QUERIES; q++) {
                if (i % 4 == 0)
                    weights[q] = MESH_AT(mesh_quad, from_start, (q * MESH_CONTEXT + i) / 4);
                float weight = weights[q].at[i % 4];
                /* A later value may be infinite, so its zero weight would not leave it out. */
                if (MESH_QUERIES > 1 && i - q > job->first - start) continue;
                sums[q][0] = sums[q][0] + weight * values[i].at[0];
                sums[q][1] = sums[q][1] + weight * values[i].at[1];
                sums[q][2] = sums[q][2] + weight;
            }
        }
    }
    MESH_UNROLL
    for (int q = 0; q < MESH_QUERIES; q++) {
        mesh_pair sum = {{sums[q][0], sums[q][1]}};
        MESH_AT(mesh_pair, totals, q * MESH_TOTALS_PITCH / 2 + pair) = sum;
        if (pair == 0) MESH_AT(float, totals, q *MESH_TOTALS_PITCH + MESH_HEAD_PITCH) = sums[q][2];
    }
}

MESH_FUNCTION mesh_shared mesh_attention_totals(const mesh_attention *job, int lane)
{
    const int bytes = 4 * MESH_QUERIES * MESH_TOTALS_PITCH;
    return mesh_shared_part(job->totals, lane * bytes, bytes);
}

/* The runs are summed MESH_RUNS_AT_ONCE side by side, and their totals then join in order. */
MESH_FUNCTION void mesh_attention_mix(const mesh_ctx *ctx, const mesh_attention *job, int runs,
                                      MESH_GLOBAL float *out, int64_t out_pitch)
{
    mesh_nest mixed[MESH_OUTPUTS_EACH] = {{0}}, weights[MESH_OUTPUTS_EACH] = {{0}};
    int lane = ctx->thread / MESH_HEAD_PAIRS;
    MESH_NO_UNROLL
    for (int first = 0; first < runs; first += MESH_RUNS_AT_ONCE) {
        mesh_barrier(ctx);
        if (lane < MESH_RUNS_AT_ONCE && first + lane < runs)
            mesh_attention_sum_run(job, first + lane, ctx->thread % MESH_HEAD_PAIRS,
                                   mesh_attention_totals(job, lane));
        mesh_barrier(ctx);
        MESH_UNROLL
        for (int i = 0; i < MESH_OUTPUTS_EACH; i++) {
            int output = i * MESH_THREADS + ctx->thread, q = output / MESH_HEAD_PITCH;
            MESH_UNROLL
            for (int run = 0; run < MESH_RUNS_AT_ONCE; run++) {
                if (q >= job->count || first + run >= runs) continue;
                mesh_shared totals =
                    mesh_shared_from(mesh_attention_totals(job, run), 4 * q * MESH_TOTALS_PITCH);
                mesh_nest_add(&mixed[i], first + run,
                              MESH_AT(float, totals, output % MESH_HEAD_PITCH));
                mesh_nest_add(&weights[i], first + run, MESH_AT(float, totals, MESH_HEAD_PITCH));
            }
        }
    }
    MESH_UNROLL
    for (int i = 0; i < MESH_OUTPUTS_EACH; i++) {
        int output = i * MESH_THREADS + ctx->thread, q = output / MESH_HEAD_PITCH,
            term = output % MESH_HEAD_PITCH;
        if (q < job->count && term < MESH_HEAD_SIZE)
            mesh_post(out + q * out_pitch + term,
                      mesh_nest_total(mixed[i]) / mesh_nest_total(weights[i]));
    }
}

/**
 * Attends for a group of rows in one head. All threads must call. The block has put the rows' keys
 * and values in the cache, if no earlier kernel did.
 */
MESH_FUNCTION void mesh_attend(const mesh_ctx *ctx, mesh_shared scratch, const mesh_step *step,
                               const mesh_stage *stage, mesh_step_entry group, int head)
{
    mesh_attention job = mesh_attention_in(scratch);
    MESH_GLOBAL const float *cache =
        step->cache + mesh_head_start(step, stage, group.group_start, head);
    job.keys = cache + stage->weights;
    job.values = cache + stage->bias;

    int end = group.group_start + group.group_rows;
    MESH_NO_UNROLL
    for (int row = group.group_start; row < end; row += MESH_QUERIES) {
        job.first = step->entries[row].position;
        job.count = end - row < MESH_QUERIES ? end - row : MESH_QUERIES;
        int runs = (job.first + job.count + MESH_RUN - 1) / MESH_RUN;
        mesh_attention_receive(ctx, &job, step, stage, row, head);
        mesh_barrier(ctx);
        mesh_attention_score(ctx, &job, stage->scalar);
        mesh_barrier(ctx);
        mesh_attention_weigh(ctx, &job, runs);
        mesh_attention_mix(ctx, &job, runs,
                           mesh_stage_output(step, stage, row) + head * MESH_HEAD_SIZE,
                           step->pitch);
    }
}

#endif
