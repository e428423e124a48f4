/* Checks a product, reduces it to a plain form, and hands it to the device's back end. */
#include "kernels/gemm/gemm.h"

#include <inttypes.h>

#include "kernels/gemm/launch.h"
#include "rt/util.h"

static mesh_status check_view(const mesh_device *device, const char *name, mesh_view view,
                              mesh_type type, int64_t rows, int64_t cols)
{
    if (rows == 0 || cols == 0) return MESH_OK;
    if (!view.buffer || !mesh_buffer_is_on(view.buffer, device))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%s is not in the memory of %s", name,
                         mesh_device_describe(device)->name);

    int64_t runs = view.transposed ? cols : rows, length = view.transposed ? rows : cols;
    if (view.ld < length)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "%s has leading dimension %" PRId64 ", and needs at least %" PRId64, name,
                         view.ld, length);
    int64_t room = (int64_t)(mesh_buffer_bytes(view.buffer) / mesh_type_size(type));
    if (view.offset < 0 || length > room - view.offset ||
        runs - 1 > (room - view.offset - length) / view.ld)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "%s (%" PRId64 " x %" PRId64 ", offset %" PRId64
                         ", leading dimension %" PRId64 ") does not fit its buffer of %" PRId64
                         " elements",
                         name, rows, cols, view.offset, view.ld, room);
    return MESH_OK;
}

static mesh_status check_request(const mesh_device *device, const mesh_product *p)
{
    const mesh_device_info *info = mesh_device_describe(device);
    if (p->type != MESH_F32 && p->type != MESH_F64)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%d is not an element type", (int)p->type);
    if (p->type == MESH_F64 && !info->has_f64)
        return MESH_FAIL(MESH_ERR_DEVICE, "%s has no f64", info->name);
    if (p->m < 0 || p->n < 0 || p->k < 0)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a product cannot be %" PRId64 "x%" PRId64 "x%" PRId64,
                         p->m, p->n, p->k);
    if (p->carried.buffer && p->carried.transposed != p->c.transposed)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the carried sums must have the orientation of C");
    return mesh_tile_check(p->tile);
}

static mesh_status check_views(const mesh_device *device, const mesh_product *p)
{
    mesh_status status = check_view(device, "A", p->a, p->type, p->m, p->k);
    if (status == MESH_OK) status = check_view(device, "B", p->b, p->type, p->k, p->n);
    if (status == MESH_OK) status = check_view(device, "C", p->c, p->type, p->m, p->n);
    if (status == MESH_OK && p->carried.buffer)
        status = check_view(device, "the matrix of carried sums", p->carried, p->type, p->m, p->n);
    return status;
}

static mesh_view flipped(mesh_view view)
{
    view.transposed = !view.transposed;
    return view;
}

mesh_product mesh_product_transposed(const mesh_product *product)
{
    mesh_product other = *product;
    other.m = product->n;
    other.n = product->m;
    other.a = flipped(product->b);
    other.b = flipped(product->a);
    other.c = flipped(product->c);
    other.carried = flipped(product->carried);
    return other;
}

/* A lone line with adjacent terms can be called stored by line, which is quicker to copy. */
static mesh_view as_one_line(mesh_view view, bool transposed, int64_t k)
{
    if (view.transposed != transposed && view.ld != 1) return view;
    return (mesh_view){view.buffer, view.offset, mesh_round_up(k, 4), transposed};
}

static mesh_status run_in_ieee(mesh_device *device, const mesh_product *product, bool compute)
{
    mesh_status status = check_request(device, product);
    if (status != MESH_OK || product->m == 0 || product->n == 0) return status;

    mesh_product plain = *product;
    plain.alpha = mesh_round_to(plain.type, plain.alpha);
    plain.beta = mesh_round_to(plain.type, plain.beta);
    bool has_sums = plain.alpha != 0 && (plain.k > 0 || plain.carried.buffer);
    if (!has_sums) {
        /* The sums are +0, and adding -0 leaves any beta C as it is. */
        plain.alpha = plain.beta == 0 ? 0.0 : -0.0;
        plain.k = 0;
        plain.carried = (mesh_view){0};
    }
    if (plain.k == 0) plain.a = plain.b = (mesh_view){0};
    status = check_views(device, &plain);
    if (status != MESH_OK || (!has_sums && plain.beta == 1)) return status;

    if (plain.c.transposed) plain = mesh_product_transposed(&plain);
    if (plain.m == 1) plain.a = as_one_line(plain.a, false, plain.k);
    if (plain.n == 1) plain.b = as_one_line(plain.b, true, plain.k);
    return mesh_device_describe(device)->backend == MESH_CPU
               ? mesh_gemm_on_cpu(device, &plain, compute)
               : mesh_gemm_launch(device, &plain, compute);
}

static mesh_status run(mesh_device *device, const mesh_product *product, bool compute)
{
    fenv_t callers = mesh_enter_ieee();
    mesh_status status = run_in_ieee(device, product, compute);
    fesetenv(&callers);
    return status;
}

mesh_status mesh_device_gemm(mesh_device *device, const mesh_product *product)
{
    return run(device, product, true);
}

mesh_status mesh_device_gemm_prepare(mesh_device *device, const mesh_product *product)
{
    return run(device, product, false);
}
