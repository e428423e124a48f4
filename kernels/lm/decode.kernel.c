/*
 * A range of stages for up to MESH_ROWS tokens, with one block on each multiprocessor.
 *
 * Where blocks can hand values over, one launch runs a whole step, and a stage starts the moment
 * its inputs are posted. Elsewhere each launch runs one stage.
 */
#include "kernels/lm/attention.h"
#include "kernels/lm/rows.h"
#include "kernels/lm/stream.h"

enum { QUADS_IN_RUN = MESH_RUN / 4, AHEAD = QUADS_IN_RUN / 2 };

/*
 * One chain of adds. Reads stay half a run ahead of it, so that it waits for nothing else. The last
 * ones pass the end, into room that both regions have, and are not used.
 */
MESH_FUNCTION float add_runs(float sum, mesh_shared inputs, mesh_shared weights, int runs)
{
    mesh_quad x[AHEAD], w[AHEAD];
    MESH_UNROLL
    for (int quad = 0; quad < AHEAD; quad++) {
        x[quad] = MESH_AT(mesh_quad, inputs, quad);
        w[quad] = MESH_AT(mesh_quad, weights, quad);
    }
#pragma unroll 4
    for (int run = 0; run < runs; run++) {
        MESH_UNROLL
        for (int quad = 0; quad < QUADS_IN_RUN; quad++) {
            sum = mesh_add_products(sum, x[quad % AHEAD], w[quad % AHEAD]);
            int next = 4 * (quad + AHEAD);
            x[quad % AHEAD] =
                MESH_AT_BYTE(mesh_quad, inputs, run * MESH_RUN_BYTES + mesh_term_byte(next));
            w[quad % AHEAD] = MESH_AT_BYTE(mesh_quad, weights, 4 * (run * MESH_RUN + next));
        }
    }
    return sum;
}

/* A thread owns one output of one row. */
MESH_FUNCTION void project_strip(const mesh_ctx *ctx, const mesh_step *step,
                                 const mesh_stage *stage, const mesh_rows *inputs,
                                 mesh_weight_stream *stream, int first, int count)
{
    int warp = ctx->thread / 32, four = mesh_z_of_four(ctx->thread),
        eight = mesh_z_of_eight(ctx->thread);
    int row = MESH_ROWS == 8 ? eight : MESH_ROWS == 4 ? four : ctx->thread % MESH_ROWS;
    int place = MESH_ROWS == 8   ? 4 * warp + four
                : MESH_ROWS == 4 ? 8 * warp + eight
                                 : ctx->thread / MESH_ROWS;
    int output = first + place;
    bool sums = place < count && row < mesh_stage_rows(step, stage);
    MESH_GLOBAL const float *residual_slot =
        mesh_cell(step, row, stage->in_layer, stage->residual + output);
    float bias = sums && stage->bias != MESH_NONE ? step->parameters[stage->bias + output] : 0;
    float residual = sums && stage->residual != MESH_NONE ? mesh_peek(residual_slot) : -0.0F;

    float sum = 0;
    MESH_NO_UNROLL
    for (int term = 0; term < stage->k; term += stage->depth) {
        mesh_shared piece = mesh_stream_take(ctx, stream, step);
        int terms = stage->k - term < stage->depth ? stage->k - term : stage->depth;
        if (sums)
            sum = add_runs(sum, mesh_shared_from(mesh_row_of(inputs, row), mesh_term_byte(term)),
                           mesh_shared_from(piece, place * mesh_piece_pitch(stage->depth)),
                           (terms + MESH_RUN - 1) / MESH_RUN);
    }
    if (sums)
        mesh_post(
            mesh_stage_output(step, stage, row) + output,
            mesh_finished(sum, bias, stage->activation, mesh_settle(residual_slot, residual)));
}

MESH_FUNCTION void project(const mesh_ctx *ctx, const mesh_step *step, const mesh_stage *stage,
                           const mesh_rows *inputs, mesh_weight_stream *stream)
{
    int own = mesh_own_outputs(ctx, stage->n, stage->share);
    if (own <= 0) return;
    mesh_rows_fetch_norm(ctx, inputs, step, stage, MESH_ROWS * MESH_WIDEST_STRIP);
    mesh_barrier(ctx); /* the stage before has finished with the rows */
    mesh_rows_receive(ctx, inputs, step, stage, 0, mesh_stage_rows(step, stage));
    if (stage->norm != MESH_NONE) mesh_rows_normalize(ctx, inputs, stage->scalar);
    MESH_NO_UNROLL
    for (int done = 0; done < own; done += stage->strip)
        project_strip(ctx, step, stage, inputs, stream, (int)ctx->block * stage->share + done,
                      own - done < stage->strip ? own - done : stage->strip);
}

/* Few blocks attend, so all help to bring the keys and values near, a stage ahead. */
MESH_FUNCTION void prefetch_cache(const mesh_ctx *ctx, const mesh_step *step,
                                  MESH_GLOBAL const mesh_stage *next)
{
    const int piece = 16,
              helper = ctx->thread - (MESH_FIRST_COPIER - 32); /* one warp, rarely busy */
    if (helper < 0 || helper >= 32) return;
    const mesh_stage stage = *next;
    int tasks = step->groups * stage.n, task = (int)ctx->block % tasks;
    int team = ((int)ctx->blocks - task + tasks - 1) / tasks, member = (int)ctx->block / tasks;

    int row = step->entries[task / stage.n].group_start;
    int end = ((step->entries[row].position | (MESH_RUN - 1)) + 1) * MESH_HEAD_PITCH;
    MESH_GLOBAL const float *cache =
        step->cache + mesh_head_start(step, &stage, row, task % stage.n);
    MESH_NO_UNROLL
    for (int i = (member * 32 + helper) * piece; i < end; i += team * 32 * piece) {
        mesh_prefetch(cache + stage.weights + i);
        mesh_prefetch(cache + stage.bias + i);
    }
}

MESH_FUNCTION void attend(const mesh_ctx *ctx, const mesh_step *step, const mesh_stage *stage,
                          mesh_shared scratch)
{
    MESH_NO_UNROLL
    for (int task = (int)ctx->block; task < step->groups * stage->n; task += (int)ctx->blocks) {
        mesh_step_entry group = step->entries[task / stage->n];
        int head = task % stage->n;
        mesh_barrier(ctx); /* the scratch is free */
        MESH_NO_UNROLL
        for (int i = ctx->thread; i < group.group_rows * MESH_HEAD_SIZE; i += MESH_THREADS)
            mesh_attention_remember(step, stage, group.group_start + i / MESH_HEAD_SIZE, head,
                                    i % MESH_HEAD_SIZE);
        mesh_attend(ctx, scratch, step, stage, group, head);
    }
}

/*
 * Returns a table where it is quickest to read. The streaming weights would keep it out of the
 * cache, and CUDA's pointers can reach shared memory. A barrier must follow.
 */
MESH_FUNCTION MESH_GLOBAL const void *bring_near(mesh_ctx *ctx, MESH_GLOBAL const void *table,
                                                 int bytes, int room)
{
#if MESH_HANDS_OVER
    mesh_shared near = mesh_shared_take(ctx, room);
    MESH_NO_UNROLL
    for (int i = ctx->thread; i < bytes / 8; i += MESH_THREADS)
        MESH_AT(int64_t, near, i) = ((const int64_t *)table)[i];
    return near.start;
#else
    return table;
#endif
}

/* `stale` is the sheet of the step before, whose slots become pending for the step after. */
MESH_KERNEL void decode(mesh_launch launch, MESH_STEP_PARAMETERS, int stage_count,
                        MESH_GLOBAL uint32_t *stale, int stale_slots)
{
    MESH_CTX(ctx, launch);
    stages = (MESH_GLOBAL const mesh_stage *)bring_near(
        ctx, stages + first_stage, stage_count * sizeof *stages, MESH_MOST_STAGES * sizeof *stages);
    entries = (MESH_GLOBAL const mesh_step_entry *)bring_near(
        ctx, entries, (rows < MESH_GROUP_ROWS ? rows : MESH_GROUP_ROWS) * sizeof *entries,
        MESH_GROUP_ROWS * sizeof *entries);
    mesh_barrier(ctx);

    MESH_STEP;
    int own_index = (int)ctx->block * MESH_THREADS + ctx->thread;
    int all_threads = (int)ctx->blocks * MESH_THREADS;
    const mesh_stage first = *stages;
    MESH_NO_UNROLL
    for (int i = own_index; first.operation == MESH_EMBED && i < rows * MESH_WIDTH;
         i += all_threads)
        mesh_post(mesh_stage_output(&step, &first, i / MESH_WIDTH) + i % MESH_WIDTH,
                  mesh_embedded(&step, &first, i / MESH_WIDTH, i % MESH_WIDTH));
    MESH_NO_UNROLL
    for (int i = own_index; i < stale_slots; i += all_threads)
        stale[i] = MESH_PENDING;

    mesh_weight_stream stream = mesh_stream_begin(ctx, &step, stages, stages + stage_count);
    mesh_shared scratch = mesh_shared_take(ctx, MESH_SCRATCH_BYTES);
    mesh_rows inputs = mesh_rows_begin(ctx, scratch);
    MESH_NO_UNROLL
    for (; stages < stream.end; stages++) {
        const mesh_stage stage = *stages;
        if (stage.operation == MESH_ATTEND) {
            attend(ctx, &step, &stage, scratch);
        } else if (stage.operation != MESH_EMBED) {
            if (stages + 1 < stream.end && stages[1].operation == MESH_ATTEND)
                prefetch_cache(ctx, &step, stages + 1);
            project(ctx, &step, &stage, &inputs, &stream);
        }
    }
}
