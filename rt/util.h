/* Small helpers for the library's host code. */
#ifndef MESH_RT_UTIL_H
#define MESH_RT_UTIL_H

#include <stdint.h>
#include <time.h>

#include "ref/ieee.h"
#include "rt/status.h"

/** Compiles a function for each kind of vector, and picks one as the program starts. */
#ifdef __x86_64__
#define MESH_FOR_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define MESH_FOR_WIDEST_VECTORS
#endif

#define MESH_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t mesh_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t mesh_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t mesh_ceil_div(int64_t count, int64_t step)
{
    return count / step + (count % step != 0);
}

static inline int64_t mesh_round_up(int64_t count, int64_t step)
{
    return mesh_ceil_div(count, step) * step;
}

/** Returns where piece `index` starts when `count` items are cut into nearly equal pieces. */
static inline int64_t mesh_cut(int64_t count, int64_t pieces, int64_t index)
{
    return count / pieces * index + mesh_min(index, count % pieces);
}

static inline double mesh_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/** Continues an FNV-1a hash, which starts from 0. It catches accidents and not forgeries. */
static inline uint64_t mesh_fingerprint(uint64_t so_far, const void *data, size_t bytes)
{
    uint64_t hash = so_far ^ 0xCBF29CE484222325U;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001B3U;
    return hash;
}

/** For steps that must all run: keeps a failure once there is one. */
static inline mesh_status mesh_first_failure(mesh_status so_far, mesh_status next)
{
    return so_far != MESH_OK ? so_far : next;
}

static inline mesh_status mesh_out_of_memory(void)
{
    return MESH_FAIL(MESH_ERR_MEMORY, "out of host memory");
}

#endif
