/* The least work that keeps one core's arithmetic, or its path to memory, fully busy. */
#include "programs/bench/cpu_limits.h"

#include "rt/cpu/vector.h"

enum { CHAINS = sizeof(mesh_lanes) == 64 ? 14 : 7, STREAMS = 8 };

static _Thread_local volatile mesh_lanes unknown;

/* The products and the sums are apart, so neither waits for the other. */
static double multiply_and_add(int steps)
{
    mesh_lanes products[CHAINS], sums[CHAINS], one = unknown * 0 + 1;
    MESH_UNROLL
    for (int i = 0; i < CHAINS; i++)
        products[i] = sums[i] = unknown + 1;
    for (int step = 0; step < steps; step++) {
        MESH_UNROLL
        for (int i = 0; i < CHAINS; i++) {
            products[i] *= one;
            sums[i] += one;
        }
    }
    MESH_UNROLL
    for (int i = 0; i < CHAINS; i++)
        unknown = (products[i] + sums[i]) * 0;
    const int lanes = MESH_LANES;
    return 2.0 * steps * CHAINS * lanes;
}

static void read_all(const void *data, size_t bytes)
{
    const mesh_lanes *vectors = data;
    size_t length = bytes / sizeof *vectors / STREAMS;
    mesh_lanes sums[STREAMS] = {0};
    for (size_t i = 0; i < length; i++) {
        MESH_UNROLL
        for (int stream = 0; stream < STREAMS; stream++)
            sums[stream] += vectors[stream * length + i];
    }
    MESH_UNROLL
    for (int stream = 0; stream < STREAMS; stream++)
        unknown = sums[stream];
}

const cpu_limits MESH_CPU_VARIANT(bench_limits) = {multiply_and_add, read_all};
