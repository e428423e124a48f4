/* Wrong on purpose: a barrier is missing between the write and the read. */
MESH_KERNEL void race(mesh_launch launch, MESH_GLOBAL int *out)
{
    MESH_CTX(ctx, launch);
    mesh_shared words = mesh_shared_take(ctx, 4 * MESH_THREADS);
    MESH_AT(int, words, ctx->thread) = ctx->thread;
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign) */
    out[ctx->thread] = MESH_AT(int, words, MESH_THREADS - 1 - ctx->thread);
}
