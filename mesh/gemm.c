/*
 * SUMMA. Each rank computes its own share of C, from panels of A and B in ascending k. Its sums go
 * on from one panel to the next and are never cut into subtotals, so the bits do not depend on the
 * panels, the grid or the ranks. The next panel travels while this one is multiplied.
 */
#include "mesh/gemm.h"

#include <inttypes.h>
#include <sched.h>

#include "mesh/feed.h"
#include "rt/util.h"

enum {
    SHARES_PER_BUFFER = 6,  /* panel buffers take a sixth of a rank's shares */
    LEAST_BUFFER = 1 << 18, /* elements; smaller panels would only add messages */
    DEPTH_UNIT = 32,        /* whole slabs, and aligned offsets */
};

typedef struct summa {
    const mesh_gemm_args *args;
    mesh_ranks *mesh;
    mesh_feed a, b;
    int64_t k, depth, panels;
    mesh_view sums; /* where they rest between panels */
} summa;

static mesh_window shape_of(const mesh_matrix *matrix, bool transposed)
{
    mesh_window whole = {0, 0, matrix->info.rows, matrix->info.cols};
    return transposed ? mesh_window_transposed(whole) : whole;
}

static mesh_status check_args(const mesh_gemm_args *args)
{
    const mesh_matrix *c = args->c;
    if (args->a->mesh != c->mesh || args->b->mesh != c->mesh)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "A, B and C belong to different meshes");
    if (args->a == c || args->b == c)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "C cannot also be A or B");
    if (args->a->info.type != c->info.type || args->b->info.type != c->info.type)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "A, B and C have different types");

    mesh_window a = shape_of(args->a, args->transpose_a), b = shape_of(args->b, args->transpose_b);
    if (a.cols != b.rows || a.rows != c->info.rows || b.cols != c->info.cols)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "the shapes do not match: %" PRId64 " x %" PRId64 " times %" PRId64
                         " x %" PRId64 " into %" PRId64 " x %" PRId64,
                         a.rows, a.cols, b.rows, b.cols, c->info.rows, c->info.cols);
    return mesh_tile_check(args->tile);
}

static int64_t share_elements(const mesh_matrix *matrix)
{
    return matrix->share.rows * matrix->share.cols;
}

/* Returns the deepest panel that this rank has room for. */
static int64_t affordable_depth(const summa *job)
{
    const mesh_gemm_args *args = job->args;
    int64_t cost = mesh_feed_cost(&job->a) + mesh_feed_cost(&job->b);
    if (cost == 0) return job->k;
    int64_t shares = share_elements(args->a) + share_elements(args->b) + share_elements(args->c);
    int64_t depth = mesh_max(shares / SHARES_PER_BUFFER, LEAST_BUFFER) / cost;
    return depth < DEPTH_UNIT ? mesh_max(depth, 1) : depth / DEPTH_UNIT * DEPTH_UNIT;
}

static mesh_terms terms_of(const summa *job, int64_t panel)
{
    int64_t first = panel * job->depth;
    return (mesh_terms){first, mesh_min(job->depth, job->k - first)};
}

static bool advance(summa *job)
{
    bool a_is_here = mesh_feed_advance(&job->a), b_is_here = mesh_feed_advance(&job->b);
    return a_is_here && b_is_here;
}

static void advance_while_computing(void *job)
{
    advance(job);
}

static mesh_product product_of(summa *job, int64_t panel)
{
    const mesh_gemm_args *args = job->args;
    mesh_terms terms = terms_of(job, panel);
    bool is_last = panel == job->panels - 1;
    return (mesh_product){
        .type = args->c->info.type,
        .m = args->c->share.rows,
        .n = args->c->share.cols,
        .k = terms.count,
        .alpha = is_last ? args->alpha : 1,
        .beta = is_last ? args->beta : 0,
        .a = mesh_feed_view(&job->a, panel, terms),
        .b = mesh_feed_view(&job->b, panel, terms),
        .c = is_last ? args->c->view : job->sums,
        .carried = panel > 0 ? job->sums : (mesh_view){0},
        .tile = args->tile,
        .poll = is_last ? NULL : advance_while_computing,
        .poll_context = job,
    };
}

/* Everything that can run short is done here, before C is touched. */
static mesh_status reserve(summa *job)
{
    const mesh_matrix *c = job->args->c;
    mesh_device *device = job->mesh->device;
    mesh_status status = MESH_OK;
    if (job->k > 0) status = mesh_feed_reserve(&job->a, job->depth);
    if (job->k > 0 && status == MESH_OK) status = mesh_feed_reserve(&job->b, job->depth);

    job->sums = c->view;
    if (status == MESH_OK && job->panels > 1 && mesh_round_to(c->info.type, job->args->beta) != 0) {
        status = mesh_buffer_reserve(device, MESH_MEMORY_DEVICE, mesh_buffer_bytes(c->view.buffer),
                                     &job->mesh->sums);
        job->sums.buffer = job->mesh->sums;
    }
    for (int64_t panel = 0; panel < job->panels && status == MESH_OK; panel++) {
        mesh_product product = product_of(job, panel);
        status = mesh_device_gemm_prepare(device, &product);
    }
    return status;
}

static int64_t serial_of(const mesh_matrix *matrix)
{
    return matrix ? matrix->serial : 0;
}

static mesh_status plan(summa *job)
{
    const mesh_gemm_args *args = job->args;
    mesh_matrix_info c = args->c->info;
    mesh_status status = mesh_require_same(
        job->mesh,
        "matrix %" PRId64 " = %a * matrix %" PRId64 "%s * matrix %" PRId64 "%s + %a * itself",
        args->c->serial, args->alpha, serial_of(args->a), args->transpose_a ? "'" : "",
        serial_of(args->b), args->transpose_b ? "'" : "", args->beta);
    if (status != MESH_OK) return status;
    if (!args->a || !args->b) return MESH_FAIL(MESH_ERR_ARGUMENT, "A or B is NULL");

    status = check_args(args);
    bool has_terms = c.rows > 0 && c.cols > 0 && mesh_round_to(c.type, args->alpha) != 0;
    job->k = has_terms ? shape_of(args->a, args->transpose_a).cols : 0;
    job->depth = status == MESH_OK && job->k > 0 ? mesh_min(affordable_depth(job), job->k) : 1;
    status = mesh_first_failure(status, mesh_least(job->mesh, &job->depth, 1));
    job->panels = mesh_max(1, mesh_ceil_div(job->k, job->depth));
    return mesh_agree(job->mesh, status == MESH_OK ? reserve(job) : status);
}

static void start_panel(summa *job, int64_t panel)
{
    mesh_feed_start(&job->a, panel, terms_of(job, panel));
    mesh_feed_start(&job->b, panel, terms_of(job, panel));
}

static mesh_status finish_panel(summa *job)
{
    while (!advance(job))
        sched_yield();
    mesh_status status = mesh_feed_finish(&job->a);
    return status == MESH_OK ? mesh_feed_finish(&job->b) : status;
}

/* A rank that fails stops computing and goes on passing panels, so that no other is stranded. */
static mesh_status multiply(summa *job)
{
    mesh_device *device = job->mesh->device;
    bool has_panels = job->k > 0 && job->mesh->size > 1;
    mesh_status status = has_panels ? mesh_device_order_side(device) : MESH_OK;
    if (has_panels) start_panel(job, 0);

    for (int64_t panel = 0; panel < job->panels; panel++) {
        if (has_panels) status = mesh_first_failure(status, finish_panel(job));
        if (panel + 1 < job->panels) {
            start_panel(job, panel + 1);
            /* The next panel goes into the slot that the kernel before this one reads. */
            if (status == MESH_OK) status = mesh_device_order_side(device);
        }
        mesh_product product = product_of(job, panel);
        if (status == MESH_OK) status = mesh_device_gemm(device, &product);
    }
    return mesh_agree(job->mesh, status == MESH_OK ? mesh_device_wait(device) : status);
}

static mesh_status run(const mesh_gemm_args *args, bool compute)
{
    if (!args->c) return MESH_FAIL(MESH_ERR_ARGUMENT, "C is NULL");
    summa job = {args, args->c->mesh, mesh_feed_open(args->a, true, args->transpose_a, args->c),
                 mesh_feed_open(args->b, false, args->transpose_b, args->c)};
    fenv_t callers = mesh_enter_ieee();
    mesh_status status = plan(&job);
    if (status == MESH_OK && compute) status = multiply(&job);
    fesetenv(&callers);
    mesh_feed_close(&job.a);
    mesh_feed_close(&job.b);
    return status;
}

mesh_status mesh_gemm(const mesh_gemm_args *args)
{
    return run(args, true);
}

mesh_status mesh_gemm_prepare(const mesh_gemm_args *args)
{
    return run(args, false);
}
