#include "rt/backend.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "rt/launch_record.h"
#include "rt/util.h"

void mesh_kernel_define(mesh_kernel_spec *spec, const char *name, int64_t value)
{
    if (spec->define_count < MESH_MAX_DEFINES)
        spec->defines[spec->define_count] = (struct mesh_define){name, value};
    spec->define_count++;
}

static mesh_status check_spec(const mesh_device *device, const mesh_kernel_spec *spec)
{
    const mesh_device_info *info = &device->info;
    if (!spec->name || !spec->source)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a kernel needs a name and a source");
    if (!device->backend->load)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "kernel %s needs a cuda or opencl device, not %s",
                         spec->name, info->name);
    if (spec->define_count > MESH_MAX_DEFINES)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "kernel %s has %d defines, and the limit is %d",
                         spec->name, spec->define_count, MESH_MAX_DEFINES);
    if (spec->threads < 1 || spec->threads > info->max_threads)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "kernel %s asks for %d threads, and %s allows 1 to %d",
                         spec->name, spec->threads, info->name, info->max_threads);
    if (spec->shared_bytes < 0 || (size_t)spec->shared_bytes > info->shared_bytes)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "kernel %s asks for %d bytes of shared memory, and %s has %zu", spec->name,
                         spec->shared_bytes, info->name, info->shared_bytes);
    return MESH_OK;
}

static bool same_spec(const mesh_kernel_spec *a, const mesh_kernel_spec *b)
{
    if (a->threads != b->threads || a->shared_bytes != b->shared_bytes ||
        a->blocks_per_unit != b->blocks_per_unit || a->starts_early != b->starts_early ||
        a->blocks_meet != b->blocks_meet || a->check_bounds != b->check_bounds ||
        a->define_count != b->define_count)
        return false;
    for (int i = 0; i < a->define_count; i++)
        if (a->defines[i].value != b->defines[i].value ||
            strcmp(a->defines[i].name, b->defines[i].name) != 0)
            return false;
    return !strcmp(a->name, b->name) && !strcmp(a->source, b->source);
}

static void move_string(const char **string, char **store)
{
    const char *original = *string;
    *string = *store;
    *store = stpcpy(*store, original) + 1;
}

static mesh_kernel *new_kernel(mesh_device *device, const mesh_kernel_spec *spec)
{
    size_t bytes = strlen(spec->name) + strlen(spec->source) + 2;
    for (int i = 0; i < spec->define_count; i++)
        bytes += strlen(spec->defines[i].name) + 1;
    mesh_kernel *kernel = calloc(1, sizeof *kernel + bytes);
    if (!kernel) return NULL;

    kernel->device = device;
    kernel->spec = *spec;
    char *store = kernel->strings;
    move_string(&kernel->spec.name, &store);
    move_string(&kernel->spec.source, &store);
    for (int i = 0; i < spec->define_count; i++)
        move_string(&kernel->spec.defines[i].name, &store);
    return kernel;
}

static void free_kernel(mesh_kernel *kernel)
{
    kernel->device->backend->unload(kernel);
    free(kernel);
}

static mesh_status build(mesh_device *device, const mesh_kernel_spec *spec,
                         mesh_kernel **kernel_out)
{
    mesh_kernel *kernel = new_kernel(device, spec);
    if (!kernel) return mesh_out_of_memory();

    /* A compiler folds constants with the host's arithmetic. */
    fenv_t callers = mesh_enter_ieee();
    mesh_bytes binary = {0};
    mesh_status status = mesh_compile_cached(&device->compiler, spec, &binary);
    if (status == MESH_OK) status = device->backend->load(kernel, binary);
    free(binary.data);
    fesetenv(&callers);

    if (status != MESH_OK) {
        free_kernel(kernel);
        return MESH_FAIL(status, "kernel %s on %s: %s", spec->name, device->info.name,
                         mesh_error());
    }
    kernel->next = device->kernels;
    *kernel_out = device->kernels = kernel;
    return MESH_OK;
}

mesh_status mesh_kernel_get(mesh_device *device, const mesh_kernel_spec *spec,
                            mesh_kernel **kernel_out)
{
    mesh_status status = check_spec(device, spec);
    if (status == MESH_OK)
        status = mesh_buffer_reserve(device, MESH_MEMORY_DEVICE, sizeof(mesh_launch_record),
                                     &device->launch_record);
    if (status != MESH_OK) return status;

    mesh_kernel_spec wanted = *spec;
    wanted.check_bounds |= device->check_bounds;
    for (mesh_kernel *kernel = device->kernels; kernel; kernel = kernel->next)
        if (same_spec(&kernel->spec, &wanted)) {
            *kernel_out = kernel;
            return MESH_OK;
        }
    return build(device, &wanted, kernel_out);
}

void mesh_kernels_free(mesh_device *device)
{
    while (device->kernels) {
        mesh_kernel *kernel = device->kernels;
        device->kernels = kernel->next;
        free_kernel(kernel);
    }
}

mesh_arg mesh_arg_buffer(const mesh_buffer *buffer)
{
    return (mesh_arg){0, .buffer = buffer};
}

mesh_arg mesh_arg_i32(int32_t value)
{
    return (mesh_arg){sizeof value, .i32 = value};
}

mesh_arg mesh_arg_i64(int64_t value)
{
    return (mesh_arg){sizeof value, .i64 = value};
}

mesh_arg mesh_arg_f32(float value)
{
    return (mesh_arg){sizeof value, .f32 = value};
}

mesh_arg mesh_arg_f64(double value)
{
    return (mesh_arg){sizeof value, .f64 = value};
}

static mesh_status report_overrun(const mesh_kernel *kernel)
{
    mesh_buffer *buffer = kernel->device->launch_record;
    mesh_launch_record record, clean = {0};
    mesh_copy whole = mesh_copy_run(0, sizeof record);
    mesh_status status = mesh_buffer_read(buffer, whole, &record);
    if (status != MESH_OK || record.overruns == 0) return status;

    status = mesh_buffer_write(buffer, whole, &clean);
    if (status != MESH_OK) return status;
    return MESH_FAIL(MESH_ERR_KERNEL,
                     "kernel %s left its shared memory: thread %d of block %d used %d bytes at "
                     "byte %d of a region of %d",
                     kernel->spec.name, record.thread, record.block, record.bytes, record.offset,
                     record.region_bytes);
}

mesh_status mesh_kernel_launch(mesh_kernel *kernel, int64_t blocks, const mesh_arg *args,
                               int arg_count)
{
    mesh_device *device = kernel->device;
    const char *name = kernel->spec.name;
    if (blocks < 0 || blocks > INT32_MAX)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "kernel %s cannot run as %" PRId64 " blocks", name,
                         blocks);
    if (arg_count < 0 || arg_count > MESH_MAX_ARGS)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "kernel %s cannot take %d arguments", name, arg_count);
    if (blocks == 0) return MESH_OK;

    mesh_arg all[1 + MESH_MAX_ARGS] = {mesh_arg_buffer(device->launch_record)};
    for (int i = 0; i < arg_count; i++) {
        const mesh_buffer *buffer = args[i].value_bytes ? NULL : args[i].buffer;
        if (buffer && !mesh_buffer_is_on(buffer, device))
            return MESH_FAIL(MESH_ERR_ARGUMENT,
                             "argument %d of kernel %s is not in the memory of %s", i, name,
                             device->info.name);
        all[1 + i] = args[i];
    }

    mesh_status status = device->backend->launch(kernel, blocks, all, 1 + arg_count);
    if (status != MESH_OK)
        return MESH_FAIL(status, "kernel %s on %s: %s", name, device->info.name, mesh_error());
    return kernel->spec.check_bounds ? report_overrun(kernel) : MESH_OK;
}
