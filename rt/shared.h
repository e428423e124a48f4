/* A block's shared memory, and copies into it. Part of rt/ctx.h. */
#ifndef MESH_RT_SHARED_H
#define MESH_RT_SHARED_H

/** Four floats that one instruction moves. */
typedef struct __attribute__((aligned(16))) mesh_quad {
    float at[4];
} mesh_quad;

/** A region of shared memory. A build that checks bounds reports any access outside it. */
typedef struct mesh_shared {
    MESH_LOCAL char *start;
    int bytes;
    mesh_launch launch;
} mesh_shared;

/** Element `index` of a region, seen as an array of `type`. It may be read or assigned. */
#define MESH_AT(type, region, index) \
    MESH_AT_BYTE(type, region, mesh_shared_index(index) * (int)sizeof(type))

/* A wild index must not wrap around into the region as it becomes an offset. */
MESH_FUNCTION int mesh_shared_index(int64_t index)
{
    const int wild = 1 << 24;
    return !MESH_CHECK_BOUNDS ? (int)index
           : index < -wild    ? -wild
           : index > wild     ? wild
                              : (int)index;
}

/** The `type` that starts `offset` bytes into a region. */
#define MESH_AT_BYTE(type, region, offset) \
    (*(MESH_LOCAL type *)mesh_shared_address(region, offset, sizeof(type)))

/** Returns the address of `bytes` at `offset`. On a checked overrun, the region's start. */
MESH_FUNCTION MESH_LOCAL char *mesh_shared_address(mesh_shared region, int offset, int bytes)
{
#if MESH_CHECK_BOUNDS
    if (offset < 0 || offset > region.bytes - bytes) {
        if (!MESH_ATOMIC_OR(&region.launch->overruns, 1)) {
            region.launch->block = (int)MESH_BLOCK_INDEX;
            region.launch->thread = MESH_THREAD_INDEX;
            region.launch->offset = offset;
            region.launch->bytes = bytes;
            region.launch->region_bytes = region.bytes;
        }
        return region.start;
    }
#endif
    return region.start + offset;
}

/** Returns the `bytes` of a region from `offset`. */
MESH_FUNCTION mesh_shared mesh_shared_part(mesh_shared region, int offset, int bytes)
{
    mesh_shared part = {mesh_shared_address(region, offset, bytes), bytes, region.launch};
    if (MESH_CHECK_BOUNDS && bytes > region.bytes) part.bytes = region.bytes;
    return part;
}

/** Returns the rest of a region from `offset`. */
MESH_FUNCTION mesh_shared mesh_shared_from(mesh_shared region, int offset)
{
    return mesh_shared_part(region, offset, region.bytes - offset);
}

/**
 * Takes the next `bytes` of the block's shared memory, at a multiple of 16. They start undefined.
 * All threads make the same calls in the same order, and so get the same regions.
 */
MESH_FUNCTION mesh_shared mesh_shared_take(mesh_ctx *ctx, int bytes)
{
    mesh_shared all = {ctx->shared, MESH_SHARED_BYTES, ctx->launch};
    int offset = ctx->shared_taken;
    ctx->shared_taken += (bytes + 15) / 16 * 16;
    return mesh_shared_part(all, offset, bytes);
}

/** A warp as 4 x 8 places in Z order. Threads that share a place along a side share its loads. */
MESH_FUNCTION int mesh_z_of_four(int thread)
{
    return (thread >> 3 & 2) + (thread >> 1 & 1);
}

MESH_FUNCTION int mesh_z_of_eight(int thread)
{
    return (thread >> 1 & 6) + (thread & 1);
}

/*
 * Reading down the columns of floats whose rows lie `pitch` apart: thread t of the block gets 4
 * rows of column t % width. Whole warps read together. Rows are aligned to 16 bytes, and `width` is
 * a multiple of 4. One instruction does it, in which each lane names 16 bytes that go to 4 lanes.
 */

/** Returns the bytes that a thread adds to the offset of the first row. */
MESH_FUNCTION int mesh_column_start(int thread, int pitch, int width)
{
#if MESH_PTX_ARCH >= 75
    return 4 * (thread % 32 / 8 * pitch + (thread / 32 * 32 + thread % 8 * 4) % width);
#else
    return 4 * (thread % width);
#endif
}

MESH_FUNCTION mesh_quad mesh_column_read(mesh_shared region, int offset, int pitch)
{
    mesh_quad column;
#if MESH_PTX_ARCH >= 75
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=f"(column.at[0]), "=f"(column.at[1]), "=f"(column.at[2]),
                       "=f"(column.at[3])
                     : "r"(MESH_PTX_SHARED_ADDRESS(mesh_shared_address(region, offset, 16)))
                     : "memory");
#else
    MESH_UNROLL
    for (int row = 0; row < 4; row++)
        column.at[row] = MESH_AT_BYTE(float, region, offset + 4 * row * pitch);
#endif
    return column;
}

/**
 * Starts to copy 4 or 8 `bytes` from a buffer into a region, or zeros unless `exists`. `bytes` is a
 * constant and both ends are aligned to it. The data is there after mesh_copies_commit(),
 * MESH_COPIES_AWAIT() and a barrier.
 */
MESH_FUNCTION void mesh_copy_start(mesh_shared region, int offset, MESH_GLOBAL const void *from,
                                   int bytes, bool exists)
{
    MESH_LOCAL char *to = mesh_shared_address(region, offset, bytes);
#if MESH_PTX_ARCH >= 80
#define MESH_COPY_OR_ZERO(size)                                                          \
    __asm__ volatile("{.reg .pred zeros; setp.eq.u32 zeros, %2, 0;"                      \
                     "cp.async.ca.shared.global.L2::128B [%0], [%1], " #size ", zeros;}" \
                     :                                                                   \
                     : "r"(MESH_PTX_SHARED_ADDRESS(to)), "l"(from), "r"((int)exists)     \
                     : "memory")
    if (bytes == 4) MESH_COPY_OR_ZERO(4);
    if (bytes == 8) MESH_COPY_OR_ZERO(8);
#else
    if (bytes == 4) *(MESH_LOCAL uint32_t *)to = exists ? *(MESH_GLOBAL const uint32_t *)from : 0;
    if (bytes == 8) *(MESH_LOCAL uint64_t *)to = exists ? *(MESH_GLOBAL const uint64_t *)from : 0;
#endif
}

/** The same for 16 bytes, of which the first `valid`, a multiple of 4, exist. */
MESH_FUNCTION void mesh_copy_start_part(mesh_shared region, int offset,
                                        MESH_GLOBAL const void *from, int valid)
{
    MESH_LOCAL char *to = mesh_shared_address(region, offset, 16);
#if MESH_PTX_ARCH >= 80
    __asm__ volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                     :
                     : "r"(MESH_PTX_SHARED_ADDRESS(to)), "l"(from), "r"(valid)
                     : "memory");
#else
    if (valid == 16)
        *(MESH_LOCAL uint4 *)to = *(MESH_GLOBAL const uint4 *)from;
    else
        for (int i = 0; i < 4; i++)
            ((MESH_LOCAL uint32_t *)to)[i] =
                4 * i < valid ? ((MESH_GLOBAL const uint32_t *)from)[i] : 0;
#endif
}

/** Closes a batch: the copies that this thread has started since its last batch. */
MESH_FUNCTION void mesh_copies_commit(void)
{
#if MESH_PTX_ARCH >= 80
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/** Waits for all of this thread's batches except the newest `pending`, a constant. */
#if MESH_PTX_ARCH >= 80
#define MESH_COPIES_AWAIT(pending) \
    __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#else
#define MESH_COPIES_AWAIT(pending) (void)0
#endif

#endif
