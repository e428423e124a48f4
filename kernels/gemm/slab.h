/*
 * Device code: one operand's part of a tile, on its way from a buffer through shared memory to
 * registers. Part of kernels/gemm/tile.h.
 *
 * A line is a row of A or a column of B. A slab is MESH_TILE_K terms of each of a tile's lines.
 */
#ifndef MESH_KERNELS_GEMM_SLAB_H
#define MESH_KERNELS_GEMM_SLAB_H

#define MESH_VECTOR (16 / MESH_REAL_BYTES)

/* How many terms of a line a thread reads at once. */
#define MESH_SLAB_STEP (MESH_TILE_A_BY_LINE || MESH_TILE_B_BY_LINE ? MESH_VECTOR : 1)

typedef struct __attribute__((aligned(16))) mesh_vector {
    mesh_real at[MESH_VECTOR];
} mesh_vector;

/** An operand's plan. Every field is a constant from mesh_tile_prepare(), so all loops unroll. */
typedef struct mesh_slab {
    int threads, per_thread; /* the tile's lines are dealt to `threads` places */
    bool by_line;            /* a line's terms are adjacent in shared memory; else a term's lines */
    bool stored_by_line;     /* the same for the buffer */
    bool wide;               /* the two agree and the buffer is aligned: copy 16 bytes at a time */
    int pitch;               /* elements from one run to the next in shared memory */
} mesh_slab;

#define MESH_SLAB(X)                                                                    \
    {                                                                                   \
        MESH_TILE_##X##_THREADS, MESH_TILE_##X##_PER_THREAD, MESH_TILE_##X##_BY_LINE,   \
            MESH_TILE_##X##_STORED_BY_LINE, MESH_TILE_##X##_WIDE, MESH_TILE_##X##_PITCH \
    }

/** Returns how many elements lie before a term of a line in the buffer. */
MESH_FUNCTION int64_t mesh_slab_offset(mesh_slab slab, int64_t ld, int64_t line, int64_t term)
{
    return slab.stored_by_line ? line * ld + term : term * ld + line;
}

/** Returns how many of a thread's lines are adjacent, so that one load fetches them. */
MESH_FUNCTION int mesh_slab_group(mesh_slab slab)
{
    return !slab.by_line && slab.per_thread % MESH_VECTOR == 0 ? MESH_VECTOR : 1;
}

/** Returns line `i` of the threads at `place`. Groups interleave, so a warp's loads do not clash.
 */
MESH_FUNCTION int mesh_slab_line(mesh_slab slab, int place, int i)
{
    int group = mesh_slab_group(slab);
    return (i / group * slab.threads + place) * group + i % group;
}

MESH_FUNCTION int mesh_clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/** One thread's share of copying an operand's slabs. A run is adjacent elements of the buffer. */
typedef struct mesh_copier {
    int runs, run_length;       /* of a slab; these and the next five are constants */
    int width;                  /* elements in one copy */
    int lanes, runs_at_once;    /* how the block's copiers lie along and across the runs */
    int run_step, element_step; /* in shared memory */
    int run, element;           /* where this thread starts */
    MESH_GLOBAL const mesh_real *from;
    int64_t ld;
} mesh_copier;

/** Sets up copier number `index` at the first slab of the lines from `line` on. */
MESH_FUNCTION mesh_copier mesh_copier_begin(mesh_slab slab, int index,
                                            MESH_GLOBAL const mesh_real *data, int64_t ld,
                                            int64_t line)
{
    int lines = slab.threads * slab.per_thread;
    bool transposes = slab.by_line != slab.stored_by_line;
    mesh_copier copier;
    copier.runs = slab.stored_by_line ? lines : MESH_TILE_K;
    copier.run_length = slab.stored_by_line ? MESH_TILE_K : lines;
    copier.width = slab.wide ? MESH_VECTOR : 1;
    copier.run_step = transposes ? 1 : slab.pitch;
    copier.element_step = transposes ? slab.pitch : 1;

    /* To transpose, a warp takes 8 elements of 4 runs: whole sectors in, and every bank out. */
    int most = mesh_clamp(copier.run_length / copier.width, 1, MESH_TILE_COPIERS);
    int fewest = MESH_TILE_COPIERS / copier.runs < 8 ? 8 : MESH_TILE_COPIERS / copier.runs;
    copier.lanes = slab.wide || transposes ? mesh_clamp(fewest, 1, most) : most;
    copier.runs_at_once = MESH_TILE_COPIERS / copier.lanes;
    copier.run = index / copier.lanes;
    copier.element = index % copier.lanes * copier.width;
    copier.from = data + mesh_slab_offset(slab, ld, line, 0) + copier.run * ld + copier.element;
    copier.ld = ld;
    return copier;
}

/**
 * Starts this thread's copies of the next slab. Unless `whole`, a constant, the buffer has only
 * `lines` by `terms` of it. The rest become zeros, which change no sum, since no sum is ever -0.
 */
MESH_FUNCTION void mesh_copier_next(mesh_slab slab, mesh_copier *copier, mesh_shared to, bool whole,
                                    int lines, int terms)
{
    const mesh_copier my = *copier;
    copier->from += mesh_slab_offset(slab, my.ld, 0, MESH_TILE_K);
    if (my.run >= my.runs_at_once || my.run >= my.runs) return;

    int runs_left = (slab.stored_by_line ? lines : terms) - my.run;
    int elements_left = (slab.stored_by_line ? terms : lines) - my.element;
    to = mesh_shared_from(to,
                          (my.run * my.run_step + my.element * my.element_step) * MESH_REAL_BYTES);
    MESH_GLOBAL const mesh_real *from = my.from;
    MESH_UNROLL
    for (int r = 0; r < my.runs; r += my.runs_at_once, from += my.runs_at_once * my.ld) {
        MESH_UNROLL
        for (int e = 0; e < my.run_length; e += my.lanes * my.width) {
            if (my.run + r >= my.runs || my.element + e >= my.run_length) continue;
            int valid = whole           ? my.width
                        : r < runs_left ? mesh_clamp(elements_left - e, 0, my.width)
                                        : 0;
            mesh_copy_start(to, (r * my.run_step + e * my.element_step) * MESH_REAL_BYTES, from + e,
                            my.width * MESH_REAL_BYTES, valid * MESH_REAL_BYTES);
        }
    }
}

/** Asks for `lines` by `terms` elements of a buffer to be brought near, one sector at a time. */
MESH_FUNCTION void mesh_slab_prefetch(mesh_slab slab, int thread, MESH_GLOBAL const mesh_real *from,
                                      int64_t ld, int lines, int terms)
{
    int sector = 32 / MESH_REAL_BYTES;
    int runs = slab.stored_by_line ? lines : terms;
    int sectors = ((slab.stored_by_line ? terms : lines) + sector - 1) / sector;
    for (int i = thread; i < runs * sectors; i += MESH_THREADS)
        mesh_prefetch(from + i / sectors * ld + i % sectors * sector);
}

/** Returns how many bytes of a slab in shared memory lie before a term of a line. */
MESH_FUNCTION int mesh_slab_byte(mesh_slab slab, int line, int term)
{
    return (slab.by_line ? line * slab.pitch + term : term * slab.pitch + line) * MESH_REAL_BYTES;
}

/** Reads MESH_SLAB_STEP terms, from `term` on, of a thread's lines. `from` starts at its first. */
MESH_FUNCTION void mesh_slab_read(mesh_slab slab, mesh_shared from, int term,
                                  mesh_real values[][MESH_SLAB_STEP])
{
    int group = mesh_slab_group(slab);
    MESH_UNROLL
    for (int i = 0; i < slab.per_thread; i += group) {
        MESH_UNROLL
        for (int t = 0; t < MESH_SLAB_STEP; t += slab.by_line ? MESH_VECTOR : 1) {
            int at = mesh_slab_byte(slab, mesh_slab_line(slab, 0, i), term + t);
            if (!slab.by_line && group == 1) {
                values[i][t] = MESH_AT_BYTE(mesh_real, from, at);
                continue;
            }
            mesh_vector loaded = MESH_AT_BYTE(mesh_vector, from, at);
            MESH_UNROLL
            for (int v = 0; v < MESH_VECTOR; v++)
                values[slab.by_line ? i : i + v][slab.by_line ? v : t] = loaded.at[v];
        }
    }
}

#endif
