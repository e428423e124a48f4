/* Any OpenCL 1.2 device, through the ICD loader. */
#include "rt/opencl/state.h"

#include <stdio.h>
#include <stdlib.h>

#include "rt/util.h"

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 128 };

mesh_status mesh_opencl_check(cl_int error)
{
    switch (error) {
    case CL_SUCCESS:
        return MESH_OK;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
        return MESH_FAIL(MESH_ERR_MEMORY, "out of memory (OpenCL error %d)", error);
    case CL_INVALID_BUFFER_SIZE:
        return MESH_FAIL(MESH_ERR_MEMORY, "more than this OpenCL device allows in one buffer");
    case CL_INVALID_ARG_INDEX:
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_KERNEL_ARGS:
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the arguments do not match its parameters");
    default:
        return MESH_FAIL(MESH_ERR_DEVICE, "OpenCL error %d", error);
    }
}

uint64_t mesh_opencl_property(cl_device_id device, cl_device_info which)
{
    uint64_t value = 0;
    return clGetDeviceInfo(device, which, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

static int append_devices(cl_device_type type, cl_device_id devices[MAX_DEVICES], int count)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0, found = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS) return count;
    for (int i = 0; i < mesh_min(platform_count, MAX_PLATFORMS); i++)
        if (!clGetDeviceIDs(platforms[i], type, MAX_DEVICES - count, devices + count, &found))
            count = (int)mesh_min(count + found, MAX_DEVICES);
    return count;
}

static mesh_census list_devices(cl_device_id devices[MAX_DEVICES])
{
    int gpus = append_devices(CL_DEVICE_TYPE_GPU, devices, 0), count = gpus;
    int end = append_devices(CL_DEVICE_TYPE_ALL, devices, gpus);
    for (int i = gpus; i < end; i++)
        if (!(mesh_opencl_property(devices[i], CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU))
            devices[count++] = devices[i];
    return (mesh_census){count, gpus};
}

static mesh_census census(void)
{
    cl_device_id devices[MAX_DEVICES];
    mesh_census found = list_devices(devices);
    if (found.devices == 0) mesh_set_error("no OpenCL driver offers a device");
    return found;
}

static void describe(cl_device_id id, int index, mesh_device_info *info)
{
    char name[1024] = "";
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    snprintf(info->name, sizeof info->name, "opencl:%d %.128s", index, name);
    cl_device_pci_bus_info_khr bus;
    if (!clGetDeviceInfo(id, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof bus, &bus, NULL))
        snprintf(info->bus_id, sizeof info->bus_id, "%04X:%02X:%02X.%X", (uint16_t)bus.pci_domain,
                 (uint8_t)bus.pci_bus, (uint8_t)bus.pci_device, bus.pci_function % 8);
    info->is_gpu = mesh_opencl_property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    info->has_f64 = mesh_opencl_property(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    info->units = (int)mesh_opencl_property(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    info->max_threads = (int)mesh_opencl_property(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    info->shared_bytes = mesh_opencl_property(id, CL_DEVICE_LOCAL_MEM_SIZE);
}

static mesh_status open_device(mesh_device *device, int index)
{
    mesh_opencl_state *state = device->state = calloc(1, sizeof *state);
    if (!state) return mesh_out_of_memory();
    cl_device_id devices[MAX_DEVICES] = {0};
    list_devices(devices);
    state->device = devices[index];
    describe(state->device, index, &device->info);
    mesh_opencl_compiler_open(device);

    cl_int error = CL_SUCCESS;
    state->context = clCreateContext(NULL, 1, &state->device, NULL, NULL, &error);
    for (int i = 0; i < MESH_COUNT(state->queues) && !error; i++)
        state->queues[i] = clCreateCommandQueue(state->context, state->device, 0, &error);
    device->native_stream = state->queues[MESH_STREAM_MAIN];
    mesh_status status = mesh_opencl_check(error);
    if (status == MESH_OK) return MESH_OK;
    return MESH_FAIL(status, "cannot open %s: %s", device->info.name, mesh_error());
}

static void close_device(mesh_device *device)
{
    mesh_opencl_state *state = device->state;
    if (!state) return;
    for (int i = 0; i < MESH_COUNT(state->queues) && state->queues[i]; i++) {
        clFinish(state->queues[i]);
        clReleaseCommandQueue(state->queues[i]);
    }
    if (state->context) clReleaseContext(state->context);
    free(state);
}

static cl_command_queue queue_of(const mesh_device *device, mesh_stream stream)
{
    return ((const mesh_opencl_state *)device->state)->queues[stream];
}

/* NVIDIA's driver faults when it is asked to fill a buffer of many gibibytes. */
static cl_int clear(cl_command_queue queue, cl_mem memory, size_t bytes)
{
    static char zeros[1 << 22];
    cl_int error = CL_SUCCESS;
    for (size_t at = 0; at < bytes && !error; at += sizeof zeros)
        error = clEnqueueWriteBuffer(queue, memory, CL_FALSE, at,
                                     mesh_min(sizeof zeros, bytes - at), zeros, 0, NULL, NULL);
    return error;
}

static mesh_status allocate(mesh_buffer *buffer)
{
    const mesh_opencl_state *state = buffer->device->state;
    cl_command_queue queue = state->queues[MESH_STREAM_MAIN];
    bool pinned = buffer->memory == MESH_MEMORY_PINNED;
    size_t bytes = buffer->bytes;
    cl_int error = CL_SUCCESS;
    cl_mem memory =
        clCreateBuffer(state->context, pinned ? CL_MEM_ALLOC_HOST_PTR : 0, bytes, NULL, &error);
    if (error) return mesh_opencl_check(error);

    /* Drivers allocate at first use, so this is also where a shortage shows. */
    if (pinned)
        buffer->host = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                          bytes, 0, NULL, NULL, &error);
    else
        error = clear(queue, memory, bytes);
    if (!error) error = clFinish(queue);
    if (error) clReleaseMemObject(memory);
    buffer->native = memory;
    return mesh_opencl_check(error);
}

static void release(mesh_buffer *buffer)
{
    cl_command_queue queue = queue_of(buffer->device, MESH_STREAM_MAIN);
    if (buffer->host) clEnqueueUnmapMemObject(queue, buffer->native, buffer->host, 0, NULL, NULL);
    clFinish(queue);
    clReleaseMemObject(buffer->native);
}

static cl_int copy_rectangle(const mesh_buffer *buffer, mesh_copy copy, void *host, bool upload)
{
    cl_command_queue queue = queue_of(buffer->device, copy.stream);
    cl_mem memory = buffer->native;
    if (copy.bytes == 0) return CL_SUCCESS;
    if (copy.rows == 1)
        return upload ? clEnqueueWriteBuffer(queue, memory, CL_TRUE, copy.offset, copy.bytes, host,
                                             0, NULL, NULL)
                      : clEnqueueReadBuffer(queue, memory, CL_TRUE, copy.offset, copy.bytes, host,
                                            0, NULL, NULL);

    size_t origin[] = {copy.offset % copy.pitch, copy.offset / copy.pitch, 0};
    size_t host_origin[] = {0, 0, 0}, extent[] = {copy.bytes, copy.rows, 1};
    return upload ? clEnqueueWriteBufferRect(queue, memory, CL_TRUE, origin, host_origin, extent,
                                             copy.pitch, 0, copy.host_pitch, 0, host, 0, NULL, NULL)
                  : clEnqueueReadBufferRect(queue, memory, CL_TRUE, origin, host_origin, extent,
                                            copy.pitch, 0, copy.host_pitch, 0, host, 0, NULL, NULL);
}

/*
 * NVIDIA's driver refuses some rectangles that do not lie within whole rows of the buffer. So runs
 * are cut where they cross a multiple of the pitch, and the last one goes alone.
 */
static mesh_status copy_rows(const mesh_buffer *buffer, mesh_copy copy, void *host,
                             mesh_direction direction)
{
    bool upload = direction == MESH_TO_DEVICE;
    mesh_copy left = copy, right = copy, last = copy;
    left.rows = right.rows = copy.rows - 1;
    last.rows = 1;
    last.offset += left.rows * copy.pitch;
    cl_int error = copy_rectangle(buffer, last, (char *)host + left.rows * copy.host_pitch, upload);
    if (error || left.rows == 0) return mesh_opencl_check(error);

    left.bytes = mesh_min(copy.bytes, copy.pitch - copy.offset % copy.pitch);
    right.bytes -= left.bytes;
    right.offset += left.bytes;
    error = copy_rectangle(buffer, left, host, upload);
    return mesh_opencl_check(
        error ? error : copy_rectangle(buffer, right, (char *)host + left.bytes, upload));
}

static mesh_status wait_for_kernels(mesh_device *device)
{
    return mesh_opencl_check(clFinish(queue_of(device, MESH_STREAM_MAIN)));
}

static mesh_status order_side(mesh_device *device)
{
    cl_command_queue main = queue_of(device, MESH_STREAM_MAIN);
    cl_event marker = NULL;
    cl_int error = clEnqueueMarkerWithWaitList(main, 0, NULL, &marker);
    if (!error) error = clFlush(main);
    if (!error)
        error = clEnqueueBarrierWithWaitList(queue_of(device, MESH_STREAM_SIDE), 1, &marker, NULL);
    if (marker) clReleaseEvent(marker);
    return mesh_opencl_check(error);
}

static mesh_status launch(mesh_kernel *kernel, int64_t blocks, const mesh_arg *args, int count)
{
    cl_command_queue queue = queue_of(kernel->device, MESH_STREAM_MAIN);
    size_t threads = kernel->spec.threads, all_threads = threads * blocks;
    cl_uint parameters = 0;
    cl_int error =
        clGetKernelInfo(kernel->function, CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, NULL);
    if (!error && parameters != (cl_uint)count)
        error = CL_INVALID_KERNEL_ARGS; /* or old ones would do */
    for (int i = 0; i < count && !error; i++)
        error = clSetKernelArg(kernel->function, i,
                               args[i].value_bytes ? args[i].value_bytes : sizeof(cl_mem),
                               mesh_arg_value(&args[i]));
    if (!error)
        error = clEnqueueNDRangeKernel(queue, kernel->function, 1, NULL, &all_threads, &threads, 0,
                                       NULL, NULL);
    return mesh_opencl_check(error ? error : clFlush(queue));
}

const mesh_backend mesh_opencl_backend = {
    .name = "opencl",
    .census = census,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .copy = copy_rows,
    .wait = wait_for_kernels,
    .order_side = order_side,
    .load = mesh_opencl_load,
    .unload = mesh_opencl_unload,
    .launch = launch,
};
