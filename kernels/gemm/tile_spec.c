/* From a tile shape and a product's layout to the constants of kernels/gemm/tile.h. */
#include "kernels/gemm/variants.h"
#include "rt/util.h"

enum {
    WARP = 32,
    USUAL_THREADS = 256,
    MOST_PER_THREAD = 16,
    MOST_STAGES = 16,
    MOST_THREADS = 1024
};

static int summing_threads(mesh_tile_shape shape)
{
    return (int)(mesh_ceil_div(shape.m, shape.thread_m) * mesh_ceil_div(shape.n, shape.thread_n));
}

/* Copiers get warps of their own, or they would hold up the sums. */
static int block_threads(mesh_tile_shape shape)
{
    int summers = summing_threads(shape);
    return shape.copiers ? (int)mesh_round_up(summers, WARP) + shape.copiers : summers;
}

static bool within(int value, int low, int high)
{
    return low <= value && value <= high;
}

static bool has_sound_details(mesh_tile_shape shape)
{
    return within(shape.thread_m, 1, MOST_PER_THREAD) &&
           within(shape.thread_n, 1, MOST_PER_THREAD) && within(shape.stages, 2, MOST_STAGES) &&
           (shape.staging == MESH_STAGE_BY_TERM || shape.k % 4 == 0) &&
           within(shape.copiers, 0, MOST_THREADS) && shape.copiers % WARP == 0 &&
           block_threads(shape) <= MOST_THREADS && within(shape.prefetch, 0, MESH_TILE_MAX_SLAB);
}

mesh_status mesh_tile_check(mesh_tile_shape shape)
{
    if (shape.m == 0 && shape.n == 0 && shape.k == 0) return MESH_OK;
    if (!within(shape.m, 1, MESH_TILE_MAX_SIDE) || !within(shape.n, 1, MESH_TILE_MAX_SIDE) ||
        shape.m * shape.n > MESH_TILE_MAX_OUTPUTS || shape.k > MESH_TILE_MAX_DEPTH ||
        !within(shape.k, 1, MESH_TILE_MAX_SLAB / (shape.m + shape.n)))
        return MESH_FAIL(
            MESH_ERR_ARGUMENT,
            "tile %dx%dx%d is impossible: M and N run from 1 to %d, K to %d, M*N to %d, and "
            "(M+N)*K to %d",
            shape.m, shape.n, shape.k, MESH_TILE_MAX_SIDE, MESH_TILE_MAX_DEPTH,
            MESH_TILE_MAX_OUTPUTS, MESH_TILE_MAX_SLAB);
    if (shape.thread_m && !has_sound_details(shape))
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "tile %dx%dx%d has impossible details: give only its m, n and k", shape.m,
                         shape.n, shape.k);
    return MESH_OK;
}

/* Fills in a shape of which only m, n and k were given. */
static mesh_tile_shape completed(mesh_type type, mesh_tile_shape shape)
{
    mesh_tile_shape tuned;
    for (int i = 0; mesh_tile_variant(type, i, &tuned); i++)
        if (tuned.m == shape.m && tuned.n == shape.n && tuned.k == shape.k) return tuned;

    shape = (mesh_tile_shape){shape.m, shape.n, shape.k, 1, 1, .stages = 3};
    while (summing_threads(shape) > USUAL_THREADS && shape.thread_m * shape.thread_n < 64) {
        if (shape.thread_m <= shape.thread_n)
            shape.thread_m *= 2;
        else
            shape.thread_n *= 2;
    }
    if (summing_threads(shape) < WARP) shape.copiers = 2 * WARP;
    return shape;
}

/* The fields of a mesh_slab, and its size. */
typedef struct slab_plan {
    int threads, per_thread, by_line, stored_by_line, wide, by_column, pitch, bytes;
} slab_plan;

static slab_plan plan_slab(const mesh_product *product, mesh_tile_shape shape, bool is_a)
{
    mesh_view view = is_a ? product->a : product->b;
    int lines = is_a ? shape.m : shape.n, other_lines = is_a ? shape.n : shape.m;
    int element = (int)mesh_type_size(product->type), vector = 16 / element;
    slab_plan plan = {.per_thread = is_a ? shape.thread_m : shape.thread_n};
    plan.threads = (int)mesh_ceil_div(lines, plan.per_thread);
    int all_lines = plan.threads * plan.per_thread;

    plan.stored_by_line = is_a != view.transposed;
    plan.by_line = shape.staging == MESH_STAGE_AS_STORED && lines >= other_lines
                       ? plan.stored_by_line
                       : shape.staging != MESH_STAGE_BY_TERM;
    plan.wide = plan.by_line == plan.stored_by_line && view.offset % vector == 0 &&
                view.ld % vector == 0 && (plan.by_line ? shape.k : lines | all_lines) % vector == 0;
    plan.by_column = product->type == MESH_F32 && shape.copiers && !plan.by_line &&
                     shape.staging == MESH_STAGE_AS_STORED && lines > other_lines &&
                     plan.per_thread == 1 && lines % vector == 0;

    /* Where a warp goes across the runs, one spare vector spreads them over the banks. */
    bool crosses_runs = plan.by_line || plan.stored_by_line;
    plan.pitch =
        (int)mesh_round_up(plan.by_line ? shape.k : all_lines, vector) + crosses_runs * vector;
    plan.bytes = plan.pitch * (plan.by_line ? all_lines : shape.k) * element;
    return plan;
}

static size_t shared_bytes(const mesh_product *product, mesh_tile_shape shape)
{
    return (size_t)shape.stages *
           (plan_slab(product, shape, true).bytes + plan_slab(product, shape, false).bytes);
}

/* A tuned shape gives up stages, and then depth, on a device with less shared memory. */
static mesh_tile_shape fitted(const mesh_product *product, mesh_tile_shape shape, size_t room)
{
    bool may_shrink = product->tile.m == 0 || product->tile.thread_m;
    while (shared_bytes(product, shape) > room) {
        if (shape.stages > 2) {
            shape.stages--;
        } else if (may_shrink && shape.k % 8 == 0 && (shape.k & (shape.k - 1)) == 0) {
            shape.k /= 2;
        } else {
            break;
        }
    }
    return shape;
}

#define DEFINE_SLAB(spec, X, plan)                                                         \
    do {                                                                                   \
        mesh_kernel_define(spec, "MESH_TILE_" X "_THREADS", (plan).threads);               \
        mesh_kernel_define(spec, "MESH_TILE_" X "_PER_THREAD", (plan).per_thread);         \
        mesh_kernel_define(spec, "MESH_TILE_" X "_BY_LINE", (plan).by_line);               \
        mesh_kernel_define(spec, "MESH_TILE_" X "_STORED_BY_LINE", (plan).stored_by_line); \
        mesh_kernel_define(spec, "MESH_TILE_" X "_WIDE", (plan).wide);                     \
        mesh_kernel_define(spec, "MESH_TILE_" X "_BY_COLUMN", (plan).by_column);           \
        mesh_kernel_define(spec, "MESH_TILE_" X "_PITCH", (plan).pitch);                   \
        mesh_kernel_define(spec, "MESH_TILE_" X "_BYTES", (plan).bytes);                   \
    } while (0)

static void describe(const mesh_product *product, mesh_tile_shape shape, mesh_kernel_spec *spec)
{
    spec->threads = block_threads(shape);
    spec->shared_bytes = (int)shared_bytes(product, shape);
    spec->blocks_per_unit = shape.blocks_per_unit;
    mesh_kernel_define(spec, "MESH_REAL_BITS", 8 * (int64_t)mesh_type_size(product->type));
    mesh_kernel_define(spec, "MESH_TILE_M", shape.m);
    mesh_kernel_define(spec, "MESH_TILE_N", shape.n);
    mesh_kernel_define(spec, "MESH_TILE_K", shape.k);
    mesh_kernel_define(spec, "MESH_TILE_STAGES", shape.stages);
    mesh_kernel_define(spec, "MESH_TILE_HAS_LONG_SUMS", product->k > INT32_MAX);
    mesh_kernel_define(spec, "MESH_TILE_COPIERS", shape.copiers ? shape.copiers : spec->threads);
    mesh_kernel_define(spec, "MESH_TILE_PREFETCH", shape.prefetch);
    slab_plan a = plan_slab(product, shape, true), b = plan_slab(product, shape, false);
    DEFINE_SLAB(spec, "A", a);
    DEFINE_SLAB(spec, "B", b);
}

mesh_tile_shape mesh_tile_resolve(const mesh_device_info *device, const mesh_product *product)
{
    mesh_tile_shape shape = product->tile;
    if (shape.m == 0)
        shape = mesh_tile_pick(product, device->units);
    else if (shape.thread_m == 0)
        shape = completed(product->type, shape);
    return fitted(product, shape, device->shared_bytes);
}

mesh_status mesh_tile_prepare(const mesh_device_info *device, const mesh_product *product,
                              mesh_kernel_spec *spec, int64_t *tiles_out)
{
    mesh_status status = mesh_tile_check(product->tile);
    if (status != MESH_OK) return status;
    if (device->backend == MESH_CPU)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a tile kernel needs a cuda or opencl device, not %s",
                         device->name);

    mesh_tile_shape shape = mesh_tile_resolve(device, product);
    if (shared_bytes(product, shape) > device->shared_bytes)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "tile %dx%dx%d needs %zu bytes of shared memory, and %s has %zu", shape.m,
                         shape.n, shape.k, shared_bytes(product, shape), device->name,
                         device->shared_bytes);
    describe(product, shape, spec);
    *tiles_out = mesh_ceil_div(product->m, shape.m) * mesh_ceil_div(product->n, shape.n);
    return MESH_OK;
}
