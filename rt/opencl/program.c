/* From text to a binary, and from a binary to a kernel. */
#include "rt/opencl/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rt/util.h"

static const char exact_options[] = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -w";

static mesh_status failure_with_log(cl_program program, cl_device_id device)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log) return mesh_out_of_memory();
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    mesh_set_error("it does not compile%s:\n%s",
                   strstr(log, "poisoned") ? ", as fused and vendor functions are refused" : "",
                   log);
    free(log);
    return MESH_ERR_KERNEL;
}

static mesh_status build(const mesh_opencl_state *state, const mesh_kernel_spec *spec,
                         cl_program program)
{
    char options[256];
    int length = snprintf(options, sizeof options, "%s", exact_options);
    if (state->registers_per_unit) {
        /* NVIDIA's compiler has no launch bounds. Registers are handed out in eights. */
        int64_t threads = mesh_round_up(spec->threads, 32) * mesh_max(spec->blocks_per_unit, 1);
        snprintf(options + length, sizeof options - length, " -cl-nv-maxrregcount=%d",
                 (int)mesh_min(state->registers_per_unit / threads / 8 * 8, 255));
    }
    cl_int error = clBuildProgram(program, 1, &state->device, options, NULL, NULL);
    return error == CL_BUILD_PROGRAM_FAILURE ? failure_with_log(program, state->device)
                                             : mesh_opencl_check(error);
}

static mesh_status take_binary(cl_program program, mesh_bytes *binary)
{
    mesh_status status = mesh_opencl_check(clGetProgramInfo(
        program, CL_PROGRAM_BINARY_SIZES, sizeof binary->size, &binary->size, NULL));
    if (status != MESH_OK) return status;
    binary->data = calloc(binary->size + 1, 1);
    if (!binary->data) return mesh_out_of_memory();
    return mesh_opencl_check(
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary->data, &binary->data, NULL));
}

static mesh_status compile(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                           const char *text, mesh_bytes *binary_out)
{
    const mesh_opencl_state *state = compiler->state;
    cl_int error = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(state->context, 1, &text, NULL, &error);
    if (error) return mesh_opencl_check(error);

    mesh_status status = build(state, spec, program);
    if (status == MESH_OK) status = take_binary(program, binary_out);
    /* NVIDIA's binary is PTX text. */
    if (status == MESH_OK && compiler->ptx_arch) status = mesh_check_ptx(binary_out->data);
    clReleaseProgram(program);
    return status;
}

void mesh_opencl_compiler_open(mesh_device *device)
{
    mesh_opencl_state *state = device->state;
    cl_device_id id = state->device;
    uint64_t arch = 10 * mesh_opencl_property(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                    mesh_opencl_property(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    device->info.is_nvidia_opencl = arch > 0;
    state->registers_per_unit = (int)mesh_opencl_property(id, CL_DEVICE_REGISTERS_PER_BLOCK_NV);
    device->compiler = (mesh_compiler){
        .ptx_arch = (int)arch, .for_gpu = device->info.is_gpu, .state = state, .compile = compile};

    char version[200] = "", driver[200] = "";
    clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof driver - 1, driver, NULL);
    const char *added_options = getenv("POCL_EXTRA_BUILD_FLAGS");
    snprintf(device->compiler.identity, sizeof device->compiler.identity, "%s; %s; %s; %s %s",
             strchr(device->info.name, ' '), version, driver, exact_options,
             added_options ? added_options : "");
}

mesh_status mesh_opencl_load(mesh_kernel *kernel, mesh_bytes binary)
{
    const mesh_opencl_state *state = kernel->device->state;
    const unsigned char *data = (const unsigned char *)binary.data;
    cl_int error = CL_SUCCESS;
    kernel->module = clCreateProgramWithBinary(state->context, 1, &state->device, &binary.size,
                                               &data, NULL, &error);
    mesh_status status =
        error ? mesh_opencl_check(error) : build(state, &kernel->spec, kernel->module);
    if (status != MESH_OK) return status;
    kernel->function = clCreateKernel(kernel->module, kernel->spec.name, &error);
    return error == CL_INVALID_KERNEL_NAME ? mesh_no_such_kernel() : mesh_opencl_check(error);
}

void mesh_opencl_unload(mesh_kernel *kernel)
{
    if (kernel->function) clReleaseKernel(kernel->function);
    if (kernel->module) clReleaseProgram(kernel->module);
}
