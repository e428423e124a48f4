#include "ref/functions.h"

/* y gets a row for each function, in the order of test_bits.c. */
MESH_KERNEL void apply_all(mesh_launch launch, MESH_GLOBAL const float *x, MESH_GLOBAL float *y)
{
    MESH_CTX(ctx, launch);
    int64_t count = ctx->blocks * MESH_THREADS, i = ctx->block * MESH_THREADS + ctx->thread;
    y[0 * count + i] = mesh_exp(x[i]);
    y[1 * count + i] = mesh_log(x[i]);
    y[2 * count + i] = mesh_tanh(x[i]);
    y[3 * count + i] = mesh_erf(x[i]);
    y[4 * count + i] = mesh_sin(x[i]);
    y[5 * count + i] = mesh_cos(x[i]);
}
