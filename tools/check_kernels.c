/* check_kernels ARCH: compiles the library's kernels for sm_ARCH, refusing fused operations. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/gemm/launch.h"
#include "kernels/lm/specs.h"
#include "rt/cuda/nvrtc_compiler.h"
#include "rt/util.h"

static mesh_status compile(const mesh_compiler *compiler, const mesh_kernel_spec *spec)
{
    mesh_bytes binary = {0};
    mesh_status status = mesh_compile_cached(compiler, spec, &binary);
    free(binary.data);
    return status;
}

/* Layouts take turns, so that each way of copying is compiled without compiling every pair. */
static mesh_status check_gemm(const mesh_compiler *compiler, mesh_type type)
{
    mesh_device_info gpu = {.backend = MESH_CUDA, .units = 1, .shared_bytes = 64 << 10};
    mesh_product product = {.type = type};
    mesh_status status = MESH_OK;
    for (int i = 0; status == MESH_OK && mesh_tile_variant(type, i, &product.tile); i++) {
        if (product.tile.m < product.tile.n) continue; /* the mirror image of the one before */
        product.a = (mesh_view){.ld = i % 3, .transposed = i % 2};
        product.b = (mesh_view){.ld = i % 3, .transposed = i / 2 % 2};
        mesh_kernel_spec spec;
        int64_t blocks = 0;
        status = mesh_gemm_spec(&gpu, &product, &spec, &blocks);
        if (status == MESH_OK) status = compile(compiler, &spec);
    }
    return status;
}

/* Every kernel of the transformer, at GPT-2's shape. */
static mesh_status check_lm(const mesh_compiler *compiler)
{
    mesh_device_info gpu = {
        .backend = MESH_CUDA, .is_gpu = true, .units = 1, .shared_bytes = 64 << 10};
    mesh_engine_plan plan = {.width = 768, .head_size = 64, .context = 1024};
    const mesh_kernel_spec specs[] = {mesh_decode_spec(&gpu, &plan, 1),
                                      mesh_attend_spec(&gpu, &plan), mesh_normalize_spec(&plan),
                                      mesh_elements_spec()};
    mesh_status status = MESH_OK;
    for (int i = 0; i < MESH_COUNT(specs) && status == MESH_OK; i++)
        status = compile(compiler, &specs[i]);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: check_kernels ARCH\n", stderr);
        return 2;
    }
    mesh_compiler compiler;
    mesh_status status = mesh_nvrtc_open((int)strtol(argv[1], NULL, 10), &compiler);
    for (mesh_type type = MESH_F32; type <= MESH_F64 && status == MESH_OK; type++) {
        mesh_kernel_spec known_answers = mesh_known_answers_spec(type);
        status = compile(&compiler, &known_answers);
        if (status == MESH_OK) status = check_gemm(&compiler, type);
    }
    if (status == MESH_OK) status = check_lm(&compiler);
    if (status != MESH_OK) fprintf(stderr, "a kernel for sm_%s: %s\n", argv[1], mesh_error());
    return status == MESH_OK ? 0 : 1;
}
