/* Recomputes a product with mesh_ref from its sources, so that no device or message is trusted. */
#include <stdlib.h>
#include <string.h>

#include "mesh/gemm.h"
#include "mesh/layout.h"
#include "ref/ref.h"
#include "ref/scalar.h"
#include "rt/util.h"

enum {
    SIDE = 256, /* of the patches in a full check */
    ROOM = SIDE * SIDE,
    SAMPLE_SIDE = 16,
    SAMPLE_PATCHES = 16,
    SAMPLE_OUTPUTS = SAMPLE_PATCHES * SAMPLE_SIDE * SAMPLE_SIDE,
    WORTH_THREADS = 1 << 18,
};
static const double terms_in_seconds = 0x1p31; /* for one thread */

typedef struct checker {
    const mesh_source *a, *b;
    const mesh_matrix *c;
    int threads;
    char *a_part, *b_part, *want, *got; /* ROOM elements each */
    mesh_check found;
} checker;

static void add_terms(const checker *job, mesh_window patch, int64_t terms)
{
    mesh_type type = job->c->info.type;
    int64_t size = (int64_t)mesh_type_size(type);
    int bands = patch.rows * patch.cols * terms >= WORTH_THREADS ? job->threads : 1;
    /* One call a thread: each sets the floating-point mode, which takes longer than a short row. */
#pragma omp parallel for num_threads(bands)
    for (int band = 0; band < bands; band++) {
        int64_t row = mesh_cut(patch.rows, bands, band);
        mesh_ref_continue(type, mesh_cut(patch.rows, bands, band + 1) - row, patch.cols, terms,
                          (mesh_ref_matrix){job->a_part + row * terms * size, terms, 1},
                          (mesh_ref_matrix){job->b_part, patch.cols, 1},
                          (mesh_ref_matrix){job->want + row * patch.cols * size, patch.cols, 1});
    }
}

static void merge(mesh_check *into, const mesh_check *part)
{
    bool is_earlier = part->first.row != into->first.row ? part->first.row < into->first.row
                                                         : part->first.col < into->first.col;
    if (part->mismatches && (!into->mismatches || is_earlier)) into->first = part->first;
    into->checked += part->checked;
    into->mismatches += part->mismatches;
}

static void compare(checker *job, mesh_window patch)
{
    size_t size = mesh_type_size(job->c->info.type);
    for (int64_t i = 0; i < patch.rows * patch.cols; i++) {
        mesh_check one = {
            .checked = 1,
            .first = {patch.row + i / patch.cols, patch.col + i % patch.cols, job->c->mesh->rank}};
        memcpy(&one.first.got, job->got + i * size, size);
        memcpy(&one.first.want, job->want + i * size, size);
        one.mismatches = one.first.got != one.first.want;
        merge(&job->found, &one);
    }
}

static mesh_status check_patch(checker *job, mesh_window patch)
{
    mesh_type type = job->c->info.type;
    memset(job->want, 0, patch.rows * patch.cols * mesh_type_size(type));
    int64_t k = job->a->cols, depth = ROOM / mesh_max(patch.rows, patch.cols);
    mesh_status status = mesh_matrix_read(job->c, patch, job->got, patch.cols);
    for (int64_t term = 0; term < k && status == MESH_OK; term += depth) {
        int64_t terms = mesh_min(depth, k - term);
        status = job->a->read(job->a, (mesh_window){patch.row, term, patch.rows, terms}, type,
                              job->a_part);
        if (status == MESH_OK)
            status = job->b->read(job->b, (mesh_window){term, patch.col, terms, patch.cols}, type,
                                  job->b_part);
        if (status == MESH_OK) add_terms(job, patch, terms);
    }
    if (status == MESH_OK) compare(job, patch);
    return status;
}

/* Patches of one size, one in each of `count` equal stretches of a side of the share. */
typedef struct spread {
    int64_t start, length, size, count;
} spread;

/* The first and the last touch the edges, and the rest lie at seeded places. */
static int64_t place(spread side, int64_t index, uint64_t draw)
{
    int64_t first = mesh_cut(side.length, side.count, index);
    int64_t slack = mesh_cut(side.length, side.count, index + 1) - first - side.size;
    int64_t shift = index == 0                ? 0
                    : index == side.count - 1 ? slack
                                              : (int64_t)(draw % (slack + 1));
    return side.start + first + shift;
}

static void plan_sample(mesh_window share, spread *down, spread *across)
{
    const int64_t area = (int64_t)SAMPLE_SIDE * SAMPLE_SIDE;
    *down = (spread){share.row, share.rows, mesh_min(share.rows, SAMPLE_SIDE)};
    *across =
        (spread){share.col, share.cols, mesh_min(share.cols, mesh_ceil_div(area, down->size))};
    down->size = mesh_min(share.rows, mesh_ceil_div(area, across->size));
    down->count = mesh_min(4, share.rows / down->size);
    across->count = mesh_min(share.cols / across->size, mesh_ceil_div(SAMPLE_PATCHES, down->count));
    down->count = mesh_min(share.rows / down->size, mesh_ceil_div(SAMPLE_PATCHES, across->count));
    if (down->count == 1) down->size = share.rows;
    if (across->count == 1) across->size = share.cols;
}

static mesh_status check_sample(checker *job, spread down, spread across)
{
    mesh_status status = MESH_OK;
    for (int64_t i = 0; i < down.count * across.count && status == MESH_OK; i++) {
        uint64_t seed = job->c->mesh->rank;
        mesh_window patch = {place(down, i / across.count, mesh_random_bits(seed, 0, i)),
                             place(across, i % across.count, mesh_random_bits(seed, 1, i)),
                             down.size, across.size};
        status = check_patch(job, patch);
    }
    return status;
}

static mesh_status check_all(checker *job, mesh_window share)
{
    mesh_status status = MESH_OK;
    for (int64_t row = 0; row < share.rows; row += SIDE)
        for (int64_t col = 0; col < share.cols && status == MESH_OK; col += SIDE) {
            mesh_window patch = {share.row + row, share.col + col, SIDE, SIDE};
            status = check_patch(job, mesh_window_overlap(share, patch));
        }
    return status;
}

static mesh_status check_share(checker *job)
{
    mesh_window share = job->c->share;
    if (job->a->rows != job->c->info.rows || job->b->cols != job->c->info.cols ||
        job->a->cols != job->b->rows)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the sources' shapes do not match the product's");
    if (mesh_window_is_empty(share)) return MESH_OK;

    spread down, across;
    plan_sample(share, &down, &across);
    bool is_quick = (double)(share.rows * share.cols) * (double)job->a->cols <= terms_in_seconds;
    bool is_small = down.size * down.count * across.size * across.count < SAMPLE_OUTPUTS;
    return is_quick || is_small ? check_all(job, share) : check_sample(job, down, across);
}

mesh_status mesh_check_product(const mesh_source *a, const mesh_source *b, const mesh_matrix *c,
                               mesh_check *check_out)
{
    mesh_ranks *mesh = c->mesh;
    size_t part = ROOM * mesh_type_size(c->info.type);
    char *parts = malloc(4 * part);
    mesh_check *all = calloc(mesh->size, sizeof *all);
    checker job = {a, b, c, mesh->info[mesh->rank].threads};
    mesh_status status = parts && all ? MESH_OK : mesh_out_of_memory();
    if (status == MESH_OK) {
        job.a_part = parts;
        job.b_part = parts + part;
        job.want = parts + 2 * part;
        job.got = parts + 3 * part;
        status = check_share(&job);
    }
    status = mesh_agree(mesh, status);
    if (status == MESH_OK)
        status = mesh_agree(mesh, mesh_allgather(mesh->comm, &job.found, sizeof job.found, all));
    if (status == MESH_OK && all) {
        *check_out = (mesh_check){.outputs = c->info.rows * c->info.cols};
        for (int rank = 0; rank < mesh->size; rank++)
            merge(check_out, &all[rank]);
    }
    free(all);
    free(parts);
    return status;
}
