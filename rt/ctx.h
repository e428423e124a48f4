/*
 * What device code is written against. The compiler includes it ahead of every kernel:
 *
 *     MESH_KERNEL void halve(mesh_launch launch, int64_t count, MESH_GLOBAL float *x)
 *     {
 *         MESH_CTX(ctx, launch);
 *         int64_t i = ctx->block * MESH_THREADS + ctx->thread;
 *         if (i < count) x[i] = x[i] / 2;
 *     }
 *
 * MESH_THREADS and MESH_SHARED_BYTES are the constants from the kernel's spec.
 *
 * Each target's prelude supplies the fixed-width integers and:
 *   MESH_KERNEL, MESH_FUNCTION  mark a kernel, and a function that kernels call
 *   MESH_GLOBAL, MESH_LOCAL     mark pointers into buffers, and into shared memory
 *   MESH_HAS_F64                whether double exists
 *   mesh_sqrt(x)                the correctly rounded square root
 */
#ifndef MESH_RT_CTX_H
#define MESH_RT_CTX_H

#define MESH_DEVICE 1

#ifdef __OPENCL_VERSION__
#include "rt/opencl/prelude.h"
#else
#include "rt/cuda/prelude.h"
#endif

#include "rt/launch_record.h"
#include "rt/real.h"

/** Put one before a loop. Arrays stay in registers only if every loop over them is unrolled. */
#if MESH_IS_GPU
#define MESH_UNROLL _Pragma("unroll")
#else
#define MESH_UNROLL /* a CPU's OpenCL compiler would take many seconds and gain little */
#endif
#define MESH_NO_UNROLL _Pragma("unroll 1")

/** Every kernel's first parameter. The runtime passes it. */
typedef MESH_GLOBAL mesh_launch_record *mesh_launch;

/** One thread's view of its block. */
typedef struct mesh_ctx {
    int thread;            /* 0 to MESH_THREADS - 1 */
    int64_t block, blocks; /* this block's number, and how many were launched */
    mesh_launch launch;
    MESH_LOCAL char *shared;
    int shared_taken; /* bytes */
} mesh_ctx;

/** A kernel's first statement. It declares `mesh_ctx *ctx`. */
#define MESH_CTX(ctx, launch)                                      \
    MESH_DECLARE_SHARED(mesh_shared_words);                        \
    mesh_ctx mesh_own_ctx = {MESH_THREAD_INDEX,                    \
                             MESH_BLOCK_INDEX,                     \
                             MESH_BLOCK_COUNT,                     \
                             launch,                               \
                             (MESH_LOCAL char *)mesh_shared_words, \
                             0},                                   \
             *const ctx = &mesh_own_ctx

/** Returns `value`, which then stays in a register. The assembler would derive it in every loop. */
MESH_FUNCTION int mesh_keep(int value)
{
#if MESH_PTX_ARCH
    __asm__("{.reg .b32 lanes; activemask.b32 lanes; shfl.sync.bfly.b32 %0, %0, 0, 31, lanes;}"
            : "+r"(value));
#endif
    return value;
}

/** Waits for all threads of the block, whose writes it makes visible. All must reach it. */
MESH_FUNCTION void mesh_barrier(const mesh_ctx *ctx)
{
    MESH_BLOCK_BARRIER;
}

/** The same, for a block of whole warps. If MESH_WARPS_MAY_PART, each may call from its own branch.
 */
#define MESH_WARPS_MAY_PART (MESH_PTX_ARCH > 0)
MESH_FUNCTION void mesh_warps_meet(const mesh_ctx *ctx)
{
#if MESH_WARPS_MAY_PART
    __asm__ volatile("barrier.sync 0;" ::: "memory");
#else
    mesh_barrier(ctx);
#endif
}

/**
 * A kernel whose spec says starts_early may begin while the one before it is ending. It calls this
 * before it reads or writes any buffer.
 */
MESH_FUNCTION void mesh_await_earlier_kernels(const mesh_ctx *ctx)
{
#if MESH_PTX_ARCH >= 90 && !defined(__OPENCL_VERSION__)
    __asm__ volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/** Hints that this block is near its end, so that a next kernel that starts early may begin. */
MESH_FUNCTION void mesh_admit_next_kernel(const mesh_ctx *ctx)
{
#if MESH_PTX_ARCH >= 90 && !defined(__OPENCL_VERSION__)
    __asm__ volatile("griddepcontrol.launch_dependents;");
#endif
}

/** Hints that this address will be read soon. It is safe before mesh_await_earlier_kernels(). */
MESH_FUNCTION void mesh_prefetch(MESH_GLOBAL const void *address)
{
#if MESH_PTX_ARCH
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

#include "rt/shared.h"

#endif
