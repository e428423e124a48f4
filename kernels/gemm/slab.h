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
    bool by_column;          /* mesh_column_read() reads a step */
    int pitch;               /* elements from one run to the next in shared memory */
} mesh_slab;

#define MESH_SLAB(X)                                                                         \
    {                                                                                        \
        MESH_TILE_##X##_THREADS, MESH_TILE_##X##_PER_THREAD, MESH_TILE_##X##_BY_LINE,        \
            MESH_TILE_##X##_STORED_BY_LINE, MESH_TILE_##X##_WIDE, MESH_TILE_##X##_BY_COLUMN, \
            MESH_TILE_##X##_PITCH                                                            \
    }

/** Returns how many elements lie before a term of a line in the buffer. */
MESH_FUNCTION int64_t mesh_slab_offset(mesh_slab slab, int64_t ld, int64_t line, int64_t term)
{
    return slab.stored_by_line ? line * ld + term : term * ld + line;
}

/** Returns how many bytes of a slab in shared memory lie before a term of a line. */
MESH_FUNCTION int mesh_slab_byte(mesh_slab slab, int line, int term)
{
    return (slab.by_line ? line * slab.pitch + term : term * slab.pitch + line) * MESH_REAL_BYTES;
}

/** Returns how many of a thread's lines are adjacent, so that one load fetches them. */
MESH_FUNCTION int mesh_slab_group(mesh_slab slab)
{
    return !slab.by_line && slab.per_thread % MESH_VECTOR == 0 ? MESH_VECTOR : 1;
}

/** Returns line `i` of the threads at `place`. Groups interleave, to spread over the banks. */
MESH_FUNCTION int mesh_slab_line(mesh_slab slab, int place, int i)
{
    int group = mesh_slab_group(slab);
    return (i / group * slab.threads + place) * group + i % group;
}

MESH_FUNCTION int mesh_at_most(int64_t count, int limit)
{
    return count < limit ? (int)count : limit;
}

MESH_FUNCTION int mesh_clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/** How a block's copiers cover a slab. A run is adjacent elements of the buffer. All constants. */
typedef struct mesh_cover {
    int runs, run_length;
    int width;                  /* elements in one copy */
    int lanes, runs_at_once;    /* how the copiers lie along and across the runs */
    int run_step, element_step; /* bytes in shared memory */
} mesh_cover;

MESH_FUNCTION mesh_cover mesh_slab_cover(mesh_slab slab)
{
    int lines = slab.threads * slab.per_thread;
    bool transposes = slab.by_line != slab.stored_by_line;
    mesh_cover cover;
    cover.runs = slab.stored_by_line ? lines : MESH_TILE_K;
    cover.run_length = slab.stored_by_line ? MESH_TILE_K : lines;
    cover.width = slab.wide ? MESH_VECTOR : 1;
    cover.run_step = (transposes ? 1 : slab.pitch) * MESH_REAL_BYTES;
    cover.element_step = (transposes ? slab.pitch : 1) * MESH_REAL_BYTES;

    /* To transpose, a warp takes 8 elements of 4 runs: whole sectors in, and every bank out. */
    int most = mesh_clamp(cover.run_length / cover.width, 1, MESH_TILE_COPIERS);
    int fewest = MESH_TILE_COPIERS / cover.runs < 8 ? 8 : MESH_TILE_COPIERS / cover.runs;
    cover.lanes = slab.wide || transposes ? mesh_clamp(fewest, 1, most) : most;
    cover.runs_at_once = mesh_clamp(MESH_TILE_COPIERS / cover.lanes, 1, cover.runs);
    return cover;
}

/** One thread's share of copying an operand's slabs, from its first element on. */
typedef struct mesh_copier {
    MESH_GLOBAL const mesh_real *from;
    int64_t ld;
    int to;           /* bytes into a slab */
    int run, element; /* in a slab */
    int lines_left;   /* before the product's edge */
} mesh_copier;

/** Sets up copier number `index` at the first slab of the `lines` lines from `line` on. */
MESH_FUNCTION mesh_copier mesh_copier_begin(mesh_slab slab, uint32_t index,
                                            MESH_GLOBAL const mesh_real *data, int64_t ld,
                                            int64_t line, int lines)
{
    const mesh_cover cover = mesh_slab_cover(slab);
    int run = index / cover.lanes, element = index % cover.lanes * cover.width;
    mesh_copier copier = {data + mesh_slab_offset(slab, ld, line, 0) + run * ld + element,
                          ld,
                          mesh_keep(run * cover.run_step + element * cover.element_step),
                          mesh_keep(run),
                          mesh_keep(element),
                          mesh_keep(lines - (slab.stored_by_line ? run : element))};
    return copier;
}

/**
 * Starts this thread's copies of the next slab, of which the buffer has `terms` terms or more.
 * What it lacks becomes zeros, which change no sum, since no sum is ever -0.
 */
MESH_FUNCTION void mesh_copier_next(mesh_slab slab, mesh_copier *copier, mesh_shared to, int terms)
{
    const mesh_cover cover = mesh_slab_cover(slab);
    const mesh_copier my = *copier;
    copier->from += mesh_slab_offset(slab, my.ld, 0, MESH_TILE_K);
    if (cover.lanes * cover.runs_at_once < MESH_TILE_COPIERS && my.run >= cover.runs_at_once)
        return;

    int runs_left = slab.stored_by_line ? my.lines_left : terms - my.run;
    int elements_left = slab.stored_by_line ? terms - my.element : my.lines_left;
    int span = cover.lanes * cover.width;
    to = mesh_shared_from(to, my.to);
    MESH_GLOBAL const mesh_real *from = my.from;
    MESH_UNROLL
    for (int r = 0; r < cover.runs; r += cover.runs_at_once, from += cover.runs_at_once * my.ld) {
        if (r + cover.runs_at_once > cover.runs && r + my.run >= cover.runs) break;
        MESH_UNROLL
        for (int e = 0; e < cover.run_length; e += span) {
            if (e + span > cover.run_length && e + my.element >= cover.run_length) break;
            int at = r * cover.run_step + e * cover.element_step;
            if (slab.wide)
                mesh_copy_start_part(to, at, from + e,
                                     r < runs_left ? mesh_clamp(elements_left - e, 0, cover.width) *
                                                         MESH_REAL_BYTES
                                                   : 0);
            else
                mesh_copy_start(to, at, from + e, MESH_REAL_BYTES,
                                (r < runs_left) & (e < elements_left));
        }
    }
}

/** Asks for `lines` by `terms` elements of a buffer to be brought near, 64 bytes at a time. */
MESH_FUNCTION void mesh_slab_prefetch(mesh_slab slab, int thread, MESH_GLOBAL const mesh_real *from,
                                      int64_t ld, int lines, int terms)
{
    int piece = 64 / MESH_REAL_BYTES;
    int runs = slab.stored_by_line ? lines : terms;
    int pieces = ((slab.stored_by_line ? terms : lines) + piece - 1) / piece;
    for (int i = thread; i < runs * pieces; i += MESH_THREADS)
        mesh_prefetch(from + i / pieces * ld + i % pieces * piece);
}

/** Returns the byte of a slab at which the thread at `place` starts to read. */
MESH_FUNCTION int mesh_slab_start(mesh_slab slab, int thread, int place)
{
    return mesh_keep(slab.by_column ? mesh_column_start(thread, slab.pitch, slab.threads)
                                    : mesh_slab_byte(slab, mesh_slab_line(slab, place, 0), 0));
}

/** Reads one step's terms of a thread's lines. */
MESH_FUNCTION void mesh_slab_read(mesh_slab slab, mesh_shared from, int start, int step,
                                  mesh_real values[][MESH_SLAB_STEP])
{
    int term = step * MESH_SLAB_STEP;
    from = mesh_shared_from(from, start);
    if (slab.by_column) {
        mesh_quad column = mesh_column_read(from, mesh_slab_byte(slab, 0, term), slab.pitch);
        MESH_UNROLL
        for (int t = 0; t < MESH_SLAB_STEP; t++)
            values[0][t] = column.at[t];
        return;
    }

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
