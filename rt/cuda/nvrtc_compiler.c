#include "rt/cuda/nvrtc_compiler.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#include "rt/library.h"
#include "rt/util.h"

/* clang-format off */
#define NVRTC_FUNCTIONS(X)                                                                    \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram)       \
    X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetPTXSize) \
    X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
/* clang-format on */

static struct {
    NVRTC_FUNCTIONS(MESH_FUNCTION_POINTER)
} nv;

#define SYMBOL(name) MESH_SYMBOL(nv, name)
static const mesh_symbol symbols[] = {NVRTC_FUNCTIONS(SYMBOL)};
static mesh_library library = MESH_LIBRARY("libnvrtc.so." MESH_CUDA_MAJOR, symbols);

static const char *const exact_options[] = {"--fmad=false", "--ftz=false", "--prec-div=true",
                                            "--prec-sqrt=true", "--no-source-include"};

static mesh_status check(nvrtcResult result)
{
    if (result == NVRTC_SUCCESS) return MESH_OK;
    return MESH_FAIL(MESH_ERR_KERNEL, "%s", nv.nvrtcGetErrorString(result));
}

static mesh_status take_output(nvrtcProgram program,
                               nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                               nvrtcResult (*get)(nvrtcProgram, char *), mesh_bytes *output)
{
    mesh_status status = check(get_size(program, &output->size));
    if (status != MESH_OK) return status;
    output->data = calloc(output->size + 1, 1);
    return output->data ? check(get(program, output->data)) : mesh_out_of_memory();
}

static mesh_status compile(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                           const char *text, mesh_bytes *binary_out)
{
    nvrtcProgram program = NULL;
    mesh_status status = check(nv.nvrtcCreateProgram(&program, text, spec->name, 0, NULL, NULL));
    if (status != MESH_OK) return status;

    /* Hopper's own instructions need the "a" target. */
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%d%s", compiler->ptx_arch,
             compiler->ptx_arch == 90 ? "a" : "");
    const char *options[1 + MESH_COUNT(exact_options)] = {target};
    for (int i = 0; i < MESH_COUNT(exact_options); i++)
        options[1 + i] = exact_options[i];

    mesh_bytes log = {0}, ptx = {0};
    status = check(nv.nvrtcCompileProgram(program, MESH_COUNT(options), options));
    if (status != MESH_OK &&
        take_output(program, nv.nvrtcGetProgramLogSize, nv.nvrtcGetProgramLog, &log) == MESH_OK)
        mesh_set_error("it does not compile:\n%s", log.data);
    if (status == MESH_OK) status = take_output(program, nv.nvrtcGetPTXSize, nv.nvrtcGetPTX, &ptx);
    if (status == MESH_OK) status = mesh_check_ptx(ptx.data);
    if (status == MESH_OK)
        status = take_output(program, nv.nvrtcGetCUBINSize, nv.nvrtcGetCUBIN, binary_out);

    free(ptx.data);
    free(log.data);
    nv.nvrtcDestroyProgram(&program);
    return status;
}

mesh_status mesh_nvrtc_open(int arch, mesh_compiler *compiler_out)
{
    int major = 0, minor = 0;
    mesh_status status = mesh_library_load(&library);
    if (status == MESH_OK) status = check(nv.nvrtcVersion(&major, &minor));
    if (status != MESH_OK)
        return MESH_FAIL(status, "CUDA's run-time compiler is missing: %s", mesh_error());

    *compiler_out = (mesh_compiler){.ptx_arch = arch, .for_gpu = true, .compile = compile};
    char *end = compiler_out->identity;
    end += sprintf(end, "nvrtc %d.%d sm_%d", major, minor, arch);
    for (int i = 0; i < MESH_COUNT(exact_options); i++)
        end += sprintf(end, " %s", exact_options[i]);
    return MESH_OK;
}
