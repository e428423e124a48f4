/*
 * Device code: a decoding block's weights, on their way through a ring in shared memory.
 *
 * Weights depend on nothing that is computed, so the block's last warps copy them ahead, across the
 * ends of stages. A piece is `depth` terms of a strip of the block's outputs.
 */
#ifndef MESH_KERNELS_LM_STREAM_H
#define MESH_KERNELS_LM_STREAM_H

#include "kernels/lm/step.h"

#define MESH_FIRST_COPIER (MESH_THREADS - 32 * MESH_COPYING_WARPS)

typedef struct mesh_weight_stream {
    mesh_shared ring;
    int reading; /* the slot of the piece that was taken last */
    MESH_GLOBAL const mesh_stage *stage, *end;
    int output, term; /* where the next piece to copy starts, within the block's share */
} mesh_weight_stream;

/** Returns how many outputs of a stage are this block's. It may be 0 or less. */
MESH_FUNCTION int mesh_own_outputs(const mesh_ctx *ctx, int n, int share)
{
    int left = n - (int)ctx->block * share;
    return left < share ? left : share;
}

/** Returns the bytes from one output's terms to the next's. The spare quad spreads the banks. */
MESH_FUNCTION int mesh_piece_pitch(int depth)
{
    return 4 * depth + 16;
}

MESH_FUNCTION mesh_shared mesh_stream_slot(const mesh_weight_stream *stream, int slot)
{
    return mesh_shared_part(stream->ring, slot * MESH_SLOT_BYTES, MESH_SLOT_BYTES);
}

MESH_FUNCTION void mesh_stream_copy_piece(const mesh_ctx *ctx, mesh_weight_stream *stream,
                                          const mesh_step *step, int slot)
{
    const mesh_stage stage = *stream->stage;
    int own = mesh_own_outputs(ctx, stage.n, stage.share), copier = ctx->thread - MESH_FIRST_COPIER;
    int outputs = own - stream->output < stage.strip ? own - stream->output : stage.strip;
    int pitch = mesh_piece_pitch(stage.depth), ld = mesh_aligned(stage.k);
    MESH_GLOBAL const float *piece =
        step->parameters + stage.weights +
        mesh_weight_index(MESH_PANEL, stage.k, (int)ctx->block * stage.share + stream->output,
                          stream->term);

    /* A warp takes outputs in turn with the others. */
    int first = copier / 32;
    for (int term = copier % 32 * 4; term < stage.depth; term += 32 * 4) {
        int valid = stream->term + term < ld ? 16 : 0;
        MESH_GLOBAL const float *from = piece + first * ld + term;
        MESH_NO_UNROLL
        for (int to = first * pitch + 4 * term; to < outputs * pitch;
             to += MESH_COPYING_WARPS * pitch) {
            mesh_copy_start_part(mesh_stream_slot(stream, slot), to, from, valid);
            from += MESH_COPYING_WARPS * ld;
        }
    }

    stream->term += stage.depth;
    if (stream->term < stage.k) return;
    stream->term = 0;
    stream->output += stage.strip;
    if (stream->output < own) return;
    stream->output = 0;
    stream->stage++;
}

/* Starts to copy the next piece, if there is one, as one batch. */
MESH_FUNCTION void mesh_stream_fill(const mesh_ctx *ctx, mesh_weight_stream *stream,
                                    const mesh_step *step, int slot)
{
    if (ctx->thread < MESH_FIRST_COPIER) return;
    while (stream->stage < stream->end &&
           mesh_own_outputs(ctx, stream->stage->n, stream->stage->share) <= 0)
        stream->stage++;
    if (stream->stage < stream->end) mesh_stream_copy_piece(ctx, stream, step, slot);
    mesh_copies_commit();
}

MESH_FUNCTION mesh_weight_stream mesh_stream_begin(mesh_ctx *ctx, const mesh_step *step,
                                                   MESH_GLOBAL const mesh_stage *first,
                                                   MESH_GLOBAL const mesh_stage *end)
{
    mesh_weight_stream stream = {
        mesh_shared_take(ctx, MESH_SLOTS * MESH_SLOT_BYTES), MESH_SLOTS - 1, first, end, 0, 0};
    MESH_NO_UNROLL
    for (int slot = 0; slot < MESH_SLOTS - 1; slot++)
        mesh_stream_fill(ctx, &stream, step, slot);
    return stream;
}

/** Returns the next piece, and refills the slot of the one before. It is a barrier. */
MESH_FUNCTION mesh_shared mesh_stream_take(const mesh_ctx *ctx, mesh_weight_stream *stream,
                                           const mesh_step *step)
{
    MESH_COPIES_AWAIT(MESH_SLOTS - 2);
    mesh_barrier(ctx);
    mesh_stream_fill(ctx, stream, step, stream->reading);
    stream->reading = stream->reading == MESH_SLOTS - 1 ? 0 : stream->reading + 1;
    return mesh_stream_slot(stream, stream->reading);
}

#endif
