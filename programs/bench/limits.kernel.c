/* The least work that keeps a device's arithmetic, or its memory, fully busy. */

enum { STEPS_PER_TURN = 8 }; /* the host defines CHAINS */

MESH_KERNEL void multiply_and_add(mesh_launch launch, int steps, MESH_GLOBAL mesh_real *data)
{
    MESH_CTX(ctx, launch);
    mesh_real x[CHAINS], factor = data[0] + (mesh_real)0.5, term = data[1] + 1, total = 0;
    MESH_UNROLL
    for (int i = 0; i < CHAINS; i++)
        x[i] = ctx->thread + i;
    MESH_NO_UNROLL
    for (int step = 0; step < steps; step += STEPS_PER_TURN) {
        MESH_UNROLL
        for (int i = 0; i < CHAINS * STEPS_PER_TURN; i++)
            x[i % CHAINS] = x[i % CHAINS] * factor + term;
    }
    MESH_UNROLL
    for (int i = 0; i < CHAINS; i++)
        total += x[i];
    if (total < 0) data[2] = total;
}

MESH_KERNEL void read_all(mesh_launch launch, int loads, MESH_GLOBAL uint4 *data)
{
    MESH_CTX(ctx, launch);
    MESH_GLOBAL const uint4 *own = data + ctx->block * MESH_THREADS * loads + ctx->thread;
    uint32_t seen = 0;
    for (int i = 0; i < loads; i++) {
        uint4 words = own[i * MESH_THREADS];
        seen |= words.x | words.y | words.z | words.w;
    }
    if (seen) data[0].x = seen;
}
