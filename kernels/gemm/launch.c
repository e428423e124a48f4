/* Runs gemm.kernel.c on a CUDA or OpenCL device. */
#include "kernels/gemm/launch.h"

#include "kernels/gemm/variants.h"
#include "rt/util.h"

mesh_status mesh_gemm_spec(const mesh_device_info *device, const mesh_product *product,
                           mesh_kernel_spec *spec_out, int64_t *blocks_out)
{
    *spec_out = (mesh_kernel_spec){
        .name = "gemm",
        .source = "#include \"kernels/gemm/gemm.kernel.c\"",
        .starts_early = mesh_tile_resolve(device, product).prefetch > 0,
    };
    return mesh_tile_prepare(device, product, spec_out, blocks_out);
}

static mesh_arg real_arg(mesh_type type, double value)
{
    return type == MESH_F64 ? mesh_arg_f64(value) : mesh_arg_f32((float)value);
}

#define VIEW_ARGS(view) \
    mesh_arg_buffer((view).buffer), mesh_arg_i64((view).offset), mesh_arg_i64((view).ld)

mesh_status mesh_gemm_launch(mesh_device *device, const mesh_product *product, bool compute)
{
    mesh_kernel_spec spec;
    mesh_kernel *kernel = NULL;
    int64_t blocks = 0;
    mesh_status status = mesh_gemm_spec(mesh_device_describe(device), product, &spec, &blocks);
    if (status == MESH_OK) status = mesh_kernel_get(device, &spec, &kernel);
    if (status != MESH_OK || !compute) return status;

    mesh_arg args[] = {
        mesh_arg_i64(product->m),
        mesh_arg_i64(product->n),
        mesh_arg_i64(product->k),
        real_arg(product->type, product->alpha),
        real_arg(product->type, product->beta),
        VIEW_ARGS(product->a),
        VIEW_ARGS(product->b),
        VIEW_ARGS(product->c),
        VIEW_ARGS(product->carried),
    };
    return mesh_kernel_launch(kernel, blocks, args, MESH_COUNT(args));
}
