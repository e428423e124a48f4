/*
 * The build compiles this once for each element type and kind of vector.
 *
 * A lane owns a sum and adds its terms in ascending k. Between blocks of terms the sums rest in
 * scratch memory and then go on, so the block sizes never reach the bits.
 *
 * A task packs a block of B, which stays in L2, and sweeps it with ROWS rows of A from L1.
 */
#include <stdbool.h>

#include "kernels/gemm/cpu_task.h"
#include "kernels/gemm/scale.h"
#include "rt/cpu/vector.h"
#include "rt/util.h"

enum {
    ROWS = 6,
    VECTORS = sizeof(mesh_lanes) == 64 ? 4 : 2, /* fills 32 or 16 registers */
    COLS = VECTORS * MESH_LANES,
    BAND_ROWS = 8 * ROWS, /* of A are packed together: whole cache lines even when transposed */
    LINE = 64 / sizeof(mesh_real),
    READ_AHEAD = 8 * LINE,
    TERMS_PER_PREFETCH = 8,
};

/* `rows` by `cols` elements of a matrix. */
typedef struct window {
    mesh_real *data;
    int64_t row_step, col_step, rows, cols;
} window;

static window window_of(mesh_host_matrix matrix, int64_t row, int64_t col, int64_t rows,
                        int64_t cols)
{
    mesh_real *data = (mesh_real *)matrix.data + row * matrix.row_step + col * matrix.col_step;
    return (window){data, matrix.row_step, matrix.col_step, rows, cols};
}

static void pack_elements(mesh_real *to, int64_t pitch, window from, int64_t row, int64_t col)
{
    for (int64_t i = row; i < from.rows; i++)
        for (int64_t j = col; j < from.cols; j++)
            to[i * pitch + j] = from.data[i * from.row_step + j * from.col_step];
}

static void pack_transposing(mesh_real *to, int64_t pitch, window from)
{
    int64_t rows = from.rows / MESH_LANES * MESH_LANES, cols = from.cols / MESH_LANES * MESH_LANES;
    for (int64_t j = 0; j < cols; j += MESH_LANES)
        for (int64_t i = 0; i < rows; i += MESH_LANES) {
            mesh_lanes square[MESH_LANES];
            MESH_UNROLL
            for (int v = 0; v < MESH_LANES; v++) {
                const mesh_real *run = from.data + (j + v) * from.col_step + i;
                __builtin_prefetch(run + READ_AHEAD / 2);
                square[v] = mesh_lanes_load(run);
            }
            mesh_lanes_transpose(square);
            MESH_UNROLL
            for (int v = 0; v < MESH_LANES; v++)
                mesh_lanes_store(to + (i + v) * pitch + j, square[v]);
        }
    pack_elements(to, pitch, from, rows, 0);
    from.rows = rows;
    pack_elements(to, pitch, from, 0, cols);
}

/* Copies a window to rows `pitch` apart. */
static void pack(mesh_real *to, int64_t pitch, window from)
{
    if (from.col_step != 1) {
        pack_transposing(to, pitch, from);
        return;
    }
    int64_t whole = from.cols / MESH_LANES * MESH_LANES;
    for (int64_t i = 0; i < from.rows; i++)
        for (int64_t j = 0; j < whole; j += MESH_LANES)
            mesh_lanes_store(to + i * pitch + j,
                             mesh_lanes_load(from.data + i * from.row_step + j));
    pack_elements(to, pitch, from, 0, whole);
}

/* Returns how many of B's columns are read where they lie: a copy would be used only once. */
static int64_t unpacked_cols(const mesh_cpu_task *task)
{
    return task->rows <= ROWS && task->b.col_step == 1 ? task->cols / COLS * COLS : 0;
}

/* Packs terms of B as strips of COLS columns, each `terms` rows long. */
static void pack_b(const mesh_cpu_task *task, mesh_real *to, int64_t term, int64_t terms)
{
    /* Left as they were, spare columns could hold subnormals, which are slow. */
    if (task->cols % COLS)
        memset(to + task->cols / COLS * terms * COLS, 0, terms * COLS * sizeof *to);
    /* Memory is read in the order it is stored. */
    int64_t step = task->b.col_step == 1 ? 4 : terms;
    for (int64_t t = 0; t < terms; t += step)
        for (int64_t col = unpacked_cols(task); col < task->cols; col += COLS)
            pack(to + col * terms + t * COLS, COLS,
                 window_of(task->b, term + t, col, mesh_min(step, terms - t),
                           mesh_min(COLS, task->cols - col)));
}

/* Walks over the cache lines of a window that will be packed next. */
typedef struct lookahead {
    const mesh_real *run;
    int64_t at, length, step, runs;
} lookahead;

static lookahead look_at(window next)
{
    return next.col_step == 1 ? (lookahead){next.data, 0, next.cols, next.row_step, next.rows}
                              : (lookahead){next.data, 0, next.rows, next.col_step, next.cols};
}

MESH_FUNCTION void prefetch_line(lookahead *next)
{
    if (next->runs <= 0) return;
    __builtin_prefetch(next->run + next->at, 0, 2);
    next->at += LINE;
    if (next->at >= next->length)
        *next = (lookahead){next->run + next->step, 0, next->length, next->step, next->runs - 1};
}

/* The operands of ROWS by COLS sums. */
typedef struct patch {
    const mesh_real *a, *b;
    mesh_real *sums;
    int64_t a_pitch, b_pitch, terms;
} patch;

/* `rows` is a constant, so the sums stay in registers. */
MESH_FUNCTION void add_terms(int rows, patch at, lookahead *shared_next)
{
    lookahead next = *shared_next;
    mesh_lanes sums[ROWS][VECTORS], *resting = (mesh_lanes *)at.sums;
    MESH_UNROLL
    for (int i = 0; i < rows; i++) {
        MESH_UNROLL
        for (int v = 0; v < VECTORS; v++)
            sums[i][v] = resting[i * VECTORS + v];
    }

    for (int64_t t = 0; t < at.terms;) {
        prefetch_line(&next);
        __builtin_prefetch(at.sums + ROWS * COLS +
                           t / TERMS_PER_PREFETCH % (ROWS * VECTORS) * MESH_LANES);
        for (int64_t end = mesh_min(t + TERMS_PER_PREFETCH, at.terms); t < end; t++) {
            const mesh_real *b = at.b + t * at.b_pitch;
            for (int line = 0; rows < ROWS && line < COLS; line += LINE)
                __builtin_prefetch(b + READ_AHEAD + line); /* for rows of B that are not packed */
            MESH_UNROLL
            for (int i = 0; i < rows; i++) {
                MESH_UNROLL
                for (int v = 0; v < VECTORS; v++)
                    sums[i][v] =
                        sums[i][v] + at.a[i * at.a_pitch + t] * mesh_lanes_load(b + v * MESH_LANES);
            }
        }
    }

    MESH_UNROLL
    for (int i = 0; i < rows; i++) {
        MESH_UNROLL
        for (int v = 0; v < VECTORS; v++)
            resting[i * VECTORS + v] = sums[i][v];
    }
    *shared_next = next;
}

__attribute__((noinline)) static void add_terms_to_rows(int64_t rows, patch at, lookahead *next)
{
    if (rows > 4)
        add_terms(ROWS, at, next);
    else if (rows > 2)
        add_terms(4, at, next);
    else if (rows > 1)
        add_terms(2, at, next);
    else
        add_terms(1, at, next);
}

MESH_FUNCTION void finish_row(mesh_real *c, int64_t step, const mesh_real *sums, int64_t count,
                              mesh_real alpha, mesh_real beta)
{
    for (int64_t j = 0; j < count; j++)
        c[j * step] = mesh_scale(alpha, sums[j], beta, &c[j * step]);
}

static void finish(const mesh_cpu_task *task, const mesh_real *sums, window c)
{
    mesh_real alpha = (mesh_real)task->alpha, beta = (mesh_real)task->beta;
    for (int64_t i = 0; i < c.rows; i++) {
        mesh_real *row = c.data + i * c.row_step;
        if (c.col_step == 1 && beta == 0)
            finish_row(row, 1, sums + i * COLS, c.cols, alpha, 0);
        else
            finish_row(row, c.col_step, sums + i * COLS, c.cols, alpha, beta);
    }
}

/* Where the parts of a task's scratch memory start, in elements. */
typedef struct layout {
    int64_t a_pitch, a, sums, end;
    bool keeps_sums; /* from one block of terms to the next; else one patch's room will do */
} layout;

static layout layout_of(const mesh_cpu_task *task)
{
    int64_t cols = mesh_round_up(task->cols, COLS), rows = mesh_round_up(task->rows, ROWS);
    layout parts = {.keeps_sums = task->k > task->depth};
    parts.a_pitch = mesh_round_up(task->depth, LINE) | LINE; /* odd lines apart, so sets differ */
    parts.a = mesh_round_up(cols * task->depth, LINE);
    parts.sums = parts.a + mesh_min(rows, BAND_ROWS) * parts.a_pitch;
    parts.end = parts.sums + (parts.keeps_sums ? rows * cols : 0) + 2 * ROWS * COLS;
    return parts;
}

static size_t scratch_bytes(const mesh_cpu_task *task)
{
    return mesh_round_up(layout_of(task).end, LINE) * sizeof(mesh_real);
}

/* Adds `terms` terms, from `term` on, to the sums of one band of rows. B's are packed. */
static void sweep_band(const mesh_cpu_task *task, int64_t band, int64_t term, int64_t terms)
{
    layout parts = layout_of(task);
    mesh_real *scratch = task->scratch, *a = scratch + parts.a, *sums = scratch + parts.sums;
    int64_t end = mesh_min(band + BAND_ROWS, task->rows);
    if (parts.keeps_sums) sums += band * mesh_round_up(task->cols, COLS);
    pack(a, parts.a_pitch, window_of(task->a, band, term, end - band, terms));
    if ((end - band) % ROWS) memset(a + (end - band) * parts.a_pitch, 0, terms * sizeof *a);
    lookahead next =
        look_at(window_of(task->a, end, term, mesh_min(BAND_ROWS, task->rows - end), terms));

    for (int64_t row = band; row < end; row += ROWS)
        for (int64_t col = 0; col < task->cols; col += COLS) {
            int64_t rows = mesh_min(ROWS, end - row), cols = mesh_min(COLS, task->cols - col);
            if (term == 0) memset(sums, 0, sizeof *sums * ROWS * COLS);
            if (term == 0 && task->carried.data)
                pack(sums, COLS, window_of(task->carried, row, col, rows, cols));
            patch at = {a + (row - band) * parts.a_pitch,
                        scratch + col * terms,
                        sums,
                        parts.a_pitch,
                        COLS,
                        terms};
            if (col < unpacked_cols(task)) {
                at.b = window_of(task->b, term, col, terms, COLS).data;
                at.b_pitch = task->b.row_step;
            }
            add_terms_to_rows(rows, at, &next);
            if (term + terms == task->k)
                finish(task, sums, window_of(task->c, row, col, rows, cols));
            if (parts.keeps_sums) sums += ROWS * COLS;
        }
}

static void run(const mesh_cpu_task *task)
{
    int64_t term = 0;
    do {
        int64_t terms = mesh_min(task->depth, task->k - term);
        pack_b(task, task->scratch, term, terms);
        for (int64_t band = 0; band < task->rows; band += BAND_ROWS) {
            sweep_band(task, band, term, terms);
            if (task->poll) task->poll(task->poll_context);
        }
        term += terms;
    } while (term < task->k);
}

const mesh_cpu_loops MESH_CPU_VARIANT(mesh_gemm_loops) = {ROWS, COLS, scratch_bytes, run};
