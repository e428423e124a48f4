#include "rt/block.h"

/* A block's part of each sheet has five rows: its inputs, then a row for each operation. */
#define FILL_SHEET(suffix, type, sheet)                                                        \
    do {                                                                                       \
        type x = (type)(sheet)[at];                                                            \
        (sheet)[at + 1 * MESH_THREADS] = mesh_block_sum_##suffix(ctx, scratch, x);             \
        (sheet)[at + 2 * MESH_THREADS] = mesh_block_scan_##suffix(ctx, scratch, x);            \
        (sheet)[at + 3 * MESH_THREADS] = mesh_block_max_##suffix(ctx, scratch, x);             \
        (sheet)[at + 4 * MESH_THREADS] = mesh_block_broadcast_##suffix(ctx, scratch, x, from); \
    } while (0)

/* The integers travel as doubles, which hold them exactly. */
MESH_KERNEL void block(mesh_launch launch, int from, MESH_GLOBAL float *f32,
                       MESH_GLOBAL double *f64, MESH_GLOBAL double *i32, MESH_GLOBAL double *i64)
{
    MESH_CTX(ctx, launch);
    mesh_shared scratch = mesh_shared_take(ctx, MESH_BLOCK_SCRATCH_BYTES);
    int64_t at = ctx->block * 5 * MESH_THREADS + ctx->thread;
    FILL_SHEET(f32, float, f32);
    FILL_SHEET(f64, double, f64);
    FILL_SHEET(i32, int32_t, i32);
    FILL_SHEET(i64, int64_t, i64);
}
