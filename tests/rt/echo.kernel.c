#ifndef WORD
#define WORD 0
#endif

/* Each thread writes a row: what it knows of itself, its arguments, and the define WORD. */
MESH_KERNEL void echo(mesh_launch launch, int32_t i32, int64_t i64, float f32, double f64,
                      MESH_GLOBAL const int *null, MESH_GLOBAL double *rows)
{
    MESH_CTX(ctx, launch);
    MESH_GLOBAL double *row = rows + (ctx->block * MESH_THREADS + ctx->thread) * 9;
    row[0] = ctx->thread;
    row[1] = ctx->block;
    row[2] = ctx->blocks;
    row[3] = i32;
    row[4] = i64;
    row[5] = f32;
    row[6] = f64;
    row[7] = !null;
    row[8] = WORD;
}
