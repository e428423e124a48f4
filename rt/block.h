/*
 * Reduce, scan and broadcast over one value from each thread of a block. All threads must call.
 * `scratch` is a region of MESH_BLOCK_SCRATCH_BYTES, free again on return.
 *
 * With T as i32, i64, f32 or f64:
 *   mesh_block_sum_T(ctx, scratch, x)              the nested sum of all values, in thread order
 *   mesh_block_scan_T(ctx, scratch, x)             the nested sum up to and with this thread's
 *   mesh_block_max_T(ctx, scratch, x)              the largest; NaN if there is one; +0 before -0
 *   mesh_block_broadcast_T(ctx, scratch, x, from)  the value of thread `from`
 *
 * A nested sum adds each run of 32 in order, then the runs' totals in order. Zeros at its end
 * change nothing, so the bits do not depend on the size of the block.
 */
#ifndef MESH_RT_BLOCK_H
#define MESH_RT_BLOCK_H

#if MESH_THREADS > 32 * 32
#error "block operations nest two levels deep, which covers 1024 threads"
#endif

#define MESH_BLOCK_SCRATCH_BYTES (8 * MESH_THREADS)

#define MESH_BLOCK_PLUS(x, y) ((x) + (y))
#define MESH_BLOCK_LARGER(x, y) ((x) > (y) ? (x) : (y))
#define MESH_BLOCK_SAME(x) (x)

/* Folds the values of threads 0 to `last`. Each run's first thread leaves the run's prefixes. */
#define MESH_BLOCK_FOLD(name, type, combine, first)                                            \
    MESH_FUNCTION type name(const mesh_ctx *ctx, mesh_shared scratch, type x, int last)        \
    {                                                                                          \
        MESH_AT(type, scratch, ctx->thread) = x;                                               \
        mesh_barrier(ctx);                                                                     \
        if (ctx->thread % 32 == 0) {                                                           \
            type prefix = first;                                                               \
            for (int i = ctx->thread; i < ctx->thread + 32 && i < MESH_THREADS; i++) {         \
                prefix = combine(prefix, MESH_AT(type, scratch, i));                           \
                MESH_AT(type, scratch, i) = prefix;                                            \
            }                                                                                  \
        }                                                                                      \
        mesh_barrier(ctx);                                                                     \
        type total = first;                                                                    \
        for (int run = 0; run <= last; run += 32)                                              \
            total = combine(total, MESH_AT(type, scratch, run + 31 < last ? run + 31 : last)); \
        mesh_barrier(ctx);                                                                     \
        return total;                                                                          \
    }

#define MESH_BLOCK_OPERATIONS(suffix, type, larger, canonical)                                    \
    MESH_BLOCK_FOLD(mesh_fold_sum_##suffix, type, MESH_BLOCK_PLUS, 0)                             \
    MESH_BLOCK_FOLD(mesh_fold_max_##suffix, type, larger, x)                                      \
    MESH_FUNCTION type mesh_block_sum_##suffix(const mesh_ctx *ctx, mesh_shared scratch, type x)  \
    {                                                                                             \
        return canonical(mesh_fold_sum_##suffix(ctx, scratch, x, MESH_THREADS - 1));              \
    }                                                                                             \
    MESH_FUNCTION type mesh_block_scan_##suffix(const mesh_ctx *ctx, mesh_shared scratch, type x) \
    {                                                                                             \
        return canonical(mesh_fold_sum_##suffix(ctx, scratch, x, ctx->thread));                   \
    }                                                                                             \
    MESH_FUNCTION type mesh_block_max_##suffix(const mesh_ctx *ctx, mesh_shared scratch, type x)  \
    {                                                                                             \
        return mesh_fold_max_##suffix(ctx, scratch, x, MESH_THREADS - 1);                         \
    }                                                                                             \
    MESH_FUNCTION type mesh_block_broadcast_##suffix(const mesh_ctx *ctx, mesh_shared scratch,    \
                                                     type x, int from)                            \
    {                                                                                             \
        if (ctx->thread == from) MESH_AT(type, scratch, 0) = x;                                   \
        mesh_barrier(ctx);                                                                        \
        x = MESH_AT(type, scratch, 0);                                                            \
        mesh_barrier(ctx);                                                                        \
        return x;                                                                                 \
    }

/* NOLINTBEGIN(clang-analyzer-core.*): it cannot see what other threads write. */
MESH_BLOCK_OPERATIONS(i32, int32_t, MESH_BLOCK_LARGER, MESH_BLOCK_SAME)
MESH_BLOCK_OPERATIONS(i64, int64_t, MESH_BLOCK_LARGER, MESH_BLOCK_SAME)
MESH_BLOCK_OPERATIONS(f32, float, mesh_max_f32, mesh_canonical_f32)
#if MESH_HAS_F64
MESH_BLOCK_OPERATIONS(f64, double, mesh_max_f64, mesh_canonical_f64)
#endif
/* NOLINTEND(clang-analyzer-core.*) */

#endif
