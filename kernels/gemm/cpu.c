/* Cuts a product into tasks for the cpu back end's threads. No two tasks share an output. */
#include <omp.h>

#include "kernels/gemm/cpu_task.h"
#include "kernels/gemm/launch.h"
#include "rt/host.h"
#include "rt/util.h"

enum {
    TASK_ROWS = 1026,      /* enough to pay for packing B */
    TASK_ROW_BYTES = 1024, /* with DEPTH, half of a 1 MiB L2 */
    DEPTH = 512,
    TERMS_PER_THREAD = 1 << 19, /* less is quicker done than handed over */
};

static const mesh_cpu_loops *const all_loops[][2] = {MESH_CPU_VARIANTS(mesh_gemm_loops)};

/* Returns the size that cuts `count` into `pieces` or fewer, as a multiple of `unit`. */
static int piece_size(int64_t count, int64_t pieces, int unit)
{
    return (int)mesh_round_up(mesh_ceil_div(count, pieces), unit);
}

static mesh_tile_shape choose_block(const mesh_product *p, const mesh_cpu_loops *loops, int threads)
{
    int cols = TASK_ROW_BYTES / (int)mesh_type_size(p->type), depth = DEPTH;
    if (p->m <= loops->rows) {
        /* B is used once, so long runs from memory matter more than reuse. */
        cols = p->b.transposed ? loops->cols : 16 * cols;
        depth = p->b.transposed ? DEPTH : 8;
    }

    /* Cut further until the threads have nearly equal work, keeping the tasks squarish. */
    int64_t down = mesh_ceil_div(p->m, TASK_ROWS), across = mesh_ceil_div(p->n, cols);
    while (true) {
        mesh_tile_shape block = {.m = piece_size(p->m, down, loops->rows),
                                 .n = piece_size(p->n, across, loops->cols),
                                 .k = depth};
        int64_t tasks = mesh_ceil_div(p->m, block.m) * mesh_ceil_div(p->n, block.n);
        bool is_even = 16 * tasks >= 15 * mesh_round_up(tasks, threads);
        if (is_even || (block.m == loops->rows && block.n == loops->cols)) return block;
        if (block.n == loops->cols || (block.m > block.n && block.m > loops->rows))
            down++;
        else
            across++;
    }
}

static mesh_host_matrix part_of(mesh_view view, mesh_type type, int64_t row, int64_t col)
{
    mesh_host_matrix part = {NULL, view.transposed ? 1 : view.ld, view.transposed ? view.ld : 1};
    if (view.buffer)
        part.data =
            (char *)mesh_buffer_host(view.buffer) +
            (view.offset + row * part.row_step + col * part.col_step) * mesh_type_size(type);
    return part;
}

static mesh_cpu_task task_of(const mesh_product *p, mesh_tile_shape block, int64_t index)
{
    int64_t across = mesh_ceil_div(p->n, block.n);
    int64_t row = index / across * block.m, col = index % across * block.n;
    return (mesh_cpu_task){
        .rows = (int)mesh_min(block.m, p->m - row),
        .cols = (int)mesh_min(block.n, p->n - col),
        .depth = (int)mesh_min(block.k, p->k),
        .k = p->k,
        .alpha = p->alpha,
        .beta = p->beta,
        .a = part_of(p->a, p->type, row, 0),
        .b = part_of(p->b, p->type, 0, col),
        .c = part_of(p->c, p->type, row, col),
        .carried = part_of(p->carried, p->type, row, col),
    };
}

mesh_status mesh_gemm_on_cpu(mesh_device *device, const mesh_product *product, bool compute)
{
    const mesh_device_info *info = mesh_device_describe(device);
    const mesh_cpu_loops *loops = all_loops[info->isa][product->type];
    /* Vectors run along the columns, so a narrow result is computed transposed. */
    bool is_narrow = 2 * product->n <= loops->cols && product->m > product->n;
    mesh_product p = is_narrow ? mesh_product_transposed(product) : *product;
    if (p.k == 0) p.a = p.b = p.c; /* never read, but pointers are made from them */

    double terms = (double)mesh_max(p.m, loops->rows) * (double)p.n * (double)(p.k + 1);
    int threads =
        terms / TERMS_PER_THREAD < info->units ? 1 + (int)(terms / TERMS_PER_THREAD) : info->units;
    mesh_tile_shape block = p.tile.m ? p.tile : choose_block(&p, loops, threads);
    int64_t tasks = mesh_ceil_div(p.m, block.m) * mesh_ceil_div(p.n, block.n);
    threads = (int)mesh_min(threads, tasks);

    mesh_cpu_task largest = task_of(&p, block, 0);
    size_t bytes = loops->scratch_bytes(&largest);
    void *scratch = NULL;
    mesh_status status = mesh_host_workspace(device, threads * bytes, &scratch);
    if (status != MESH_OK || !compute) return status;

    /* A team that changes size has to start threads again, so it is whole or one. */
    int64_t next_task = 0;
#pragma omp parallel num_threads(info->units) if (threads > 1)
    if (omp_get_thread_num() < threads) {
        fenv_t callers = mesh_enter_ieee();
        while (true) {
            int64_t index = __atomic_fetch_add(&next_task, 1, __ATOMIC_RELAXED);
            if (index >= tasks) break;
            mesh_cpu_task task = task_of(&p, block, index);
            task.scratch = (char *)scratch + omp_get_thread_num() * bytes;
            task.poll = omp_get_thread_num() == 0 ? p.poll : NULL;
            task.poll_context = p.poll_context;
            loops->run(&task);
        }
        fesetenv(&callers);
    }
    return MESH_OK;
}
