/* Thread 2 of block 1 writes word `index` of a region, with shared memory on each side of it. */
MESH_KERNEL void poke(mesh_launch launch, int region_bytes, int index, MESH_GLOBAL int *out)
{
    MESH_CTX(ctx, launch);
    mesh_shared before = mesh_shared_take(ctx, 16);
    mesh_shared region = mesh_shared_take(ctx, region_bytes);
    if (ctx->block != 1 || ctx->thread != 2) return;

    MESH_AT(int, before, 3) = 0;
    MESH_AT(int, region, index) = 42;
    *out = MESH_AT(int, region, index) + MESH_AT(int, before, 3);
}
