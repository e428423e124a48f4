/*
 * What a compiler accepts and refuses, and what it says.
 *
 *     test_compiler DEVICE
 *     test_compiler sm_ARCH    NVRTC alone, which needs no GPU
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/gemm/gemm.h"
#include "rt/cuda/nvrtc_compiler.h"
#include "tests/rt/kernels.h"
#include "tests/support/harness.h"

static mesh_compiler nvrtc; /* used when there is no test device */

static mesh_status compile(const mesh_kernel_spec *spec)
{
    mesh_kernel *kernel = NULL;
    if (test_device) return mesh_kernel_get(test_device, spec, &kernel);
    mesh_bytes binary = {0};
    mesh_status status = mesh_compile_cached(&nvrtc, spec, &binary);
    free(binary.data);
    return status;
}

/* The statement is on the third line after `preamble`. */
static mesh_status compile_statement(const char *preamble, const char *statement)
{
    char source[1024];
    snprintf(source, sizeof source,
             "%sMESH_KERNEL void mine(mesh_launch launch, MESH_GLOBAL float *x, "
             "MESH_GLOBAL double *y)\n{\n%s;\n}",
             preamble, statement);
    return compile(&(mesh_kernel_spec){"mine", source, .threads = 1});
}

TEST(exact_operations_are_accepted)
{
    assert_ok(compile_statement("", "x[0] = mesh_sqrt(x[1] * x[2] + x[3]) / x[4] - fabs(x[5]);"
                                    "y[0] = mesh_sqrt(y[1] * y[2] + y[3]) / y[4] - x[6]"));
    assert_ok(compile_statement("", "float dot = x[0], length = x[1]; x[2] = dot / length"));
    assert_ok(compile_statement("\xEF\xBB\xBF # include \"rt/block.h\"\r\n", "/* fma */ x[0] = 1"));
}

TEST(fused_and_approximate_operations_are_refused)
{
    enum { CUDA = 1, OPENCL = 2, BOTH = CUDA | OPENCL };
    static const struct {
        int languages;
        const char *statement;
    } faults[] = {
        {BOTH, "x[0] = fma(x[1], x[2], x[3])"},
        {BOTH, "y[0] = fma(y[1], y[2], y[3])"},
        {BOTH, "x[0] = exp(x[1])"},
        {BOTH, "y[0] = sin(y[1])"},
        {BOTH, "x[0] = rsqrt(x[1])"},
        {CUDA, "x[0] = __fdividef(x[1], x[2])"},
        {CUDA, "x[0] = __fadd_rz(x[1], x[2])"},
        {CUDA, "atomicAdd(x, x[1])"},
        {CUDA, "asm(\"mul.f32 %0, %0, %0;\" : \"+f\"(x[0]))"},
        {CUDA, "asm(\"add.rn.ftz.f32 %0, %0, %0;\" : \"+f\"(x[0]))"},
        {OPENCL, "x[0] = mad(x[1], x[2], x[3])"},
        {OPENCL, "x[0] = __builtin_fmaf(x[1], x[2], x[3])"},
        {OPENCL, "x[0] = native_divide(x[1], x[2])"},
        {OPENCL, "x[0] = dot(vload4(0, x), vload4(1, x))"},
        {OPENCL, "#pragma OPENCL FP_CONTRACT ON\nx[0] = x[1] * x[2] + x[3]"},
    };
    int language = test_device && test_info->backend == MESH_OPENCL ? OPENCL : CUDA;
    for (int i = 0; i < MESH_COUNT(faults); i++) {
        if (!(faults[i].languages & language)) continue;
        print_message("%s\n", faults[i].statement);
        assert_refused(compile_statement("", faults[i].statement), MESH_ERR_KERNEL, "refused");
    }
}

TEST(an_error_comes_with_the_log_and_the_users_line)
{
    static const char *const preambles[] = {
        "\n\n\n",
        "\n#include \"rt/block.h\"\n\n",
        "#if 0\n#include \"rt/block.h\"\n#endif\n",
    };
    for (int i = 0; i < MESH_COUNT(preambles); i++) {
        assert_refused(compile_statement(preambles[i], "x[0] = misspelt"), MESH_ERR_KERNEL,
                       "misspelt");
        bool ignores_line_directives = strstr(mesh_error(), "<kernel>:"); /* NVIDIA's OpenCL */
        if (!ignores_line_directives && !strstr(mesh_error(), "mine:6:") &&
            !strstr(mesh_error(), "mine(6)"))
            fail_msg("line 6 is not named in: %s", mesh_error());
    }
}

TEST(only_the_librarys_headers_can_be_included)
{
    assert_refused(compile_statement("\n#include \"mine.h\"\n", ""), MESH_ERR_KERNEL,
                   "line 2 includes \"mine.h\"");
}

/* A machine without a GPU cannot run these on CUDA, but it can tell that they compile. */
TEST(every_test_kernel_compiles)
{
    mesh_device_info gpu = {.backend = MESH_CUDA, .units = 1, .shared_bytes = 64 << 10};
    mesh_product product = {MESH_F32, 100, 100, 100, .tile = {64, 64, 16}};
    for (const struct mesh_embedded_file *file = test_kernels; file->path; file++)
        for (int checked = 0; checked <= 1; checked++) {
            mesh_kernel_spec spec = {file->path, file->text, .check_bounds = checked};
            int64_t tiles = 0;
            assert_ok(mesh_tile_prepare(&gpu, &product, &spec, &tiles));
            assert_ok(compile(&spec));
        }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_operations_are_accepted),
        cmocka_unit_test(fused_and_approximate_operations_are_refused),
        cmocka_unit_test(an_error_comes_with_the_log_and_the_users_line),
        cmocka_unit_test(only_the_librarys_headers_can_be_included),
        cmocka_unit_test(every_test_kernel_compiles), /* last, as a device runs them instead */
    };
#if MESH_WITH_CUDA
    if (argc == 2 && !strncmp(argv[1], "sm_", 3)) {
        assert_ok(mesh_nvrtc_open((int)strtol(argv[1] + 3, NULL, 10), &nvrtc));
        return cmocka_run_group_tests(tests, NULL, NULL);
    }
#endif
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests) - 1);
}
