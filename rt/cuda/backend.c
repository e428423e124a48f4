/*
 * NVIDIA GPUs through the driver API. The device's primary context is used, which the CUDA runtime
 * shares, and is current only during a call, so the caller's own context stays as it was.
 */
#include "rt/backend.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#include "rt/cuda/nvrtc_compiler.h"
#include "rt/library.h"

/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                 \
    X(cuInit) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName)     \
    X(cuDeviceGetPCIBusId) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain)              \
    X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuStreamCreate)   \
    X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamBeginCapture)  \
    X(cuStreamEndCapture) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord)               \
    X(cuEventElapsedTime) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphDestroy) \
    X(cuGraphExecDestroy) X(cuMemAlloc) X(cuMemFree) X(cuMemAllocHost) X(cuMemFreeHost)     \
    X(cuMemsetD8Async) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpy2DAsync)         \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute)      \
    X(cuLaunchKernelEx)
/* clang-format on */

static struct {
    DRIVER_FUNCTIONS(MESH_FUNCTION_POINTER)
} cu;

#define SYMBOL(name) MESH_SYMBOL(cu, name)
static const mesh_symbol symbols[] = {DRIVER_FUNCTIONS(SYMBOL)};
static mesh_library driver = MESH_LIBRARY("libcuda.so.1", symbols);

typedef struct cuda_state {
    CUdevice device;
    CUcontext context;
    CUstream streams[2];
    CUevent order, start, stop;
} cuda_state;

static mesh_status check(CUresult result)
{
    if (result == CUDA_SUCCESS) return MESH_OK;
    const char *text = NULL;
    cu.cuGetErrorString(result, &text);
    return MESH_FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? MESH_ERR_MEMORY : MESH_ERR_DEVICE,
                     "%s (CUDA error %d)", text ? text : "unknown cause", (int)result);
}

/* If the push fails, so does the next call, which reports it. */
static cuda_state *enter(const mesh_device *device)
{
    cuda_state *state = device->state;
    cu.cuCtxPushCurrent(state->context);
    return state;
}

static void pop_context(void)
{
    CUcontext ours = NULL;
    cu.cuCtxPopCurrent(&ours);
}

static mesh_status leave(CUresult result)
{
    pop_context();
    return check(result);
}

static mesh_census census(void)
{
    int count = 0;
    mesh_status status = mesh_library_load(&driver);
    if (status == MESH_OK) status = check(cu.cuInit(0));
    if (status == MESH_OK) status = check(cu.cuDeviceGetCount(&count));
    if (status == MESH_OK && count == 0) mesh_set_error("the CUDA driver finds no GPU");
    return (mesh_census){count, count};
}

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    cu.cuDeviceGetAttribute(&value, which, device);
    return value;
}

static CUresult describe(CUdevice device, int index, mesh_device_info *info)
{
    info->is_gpu = info->has_f64 = true;
    info->blocks_can_meet = attribute(device, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
    info->units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    info->max_threads = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    info->shared_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    int prefix = snprintf(info->name, sizeof info->name, "cuda:%d ", index);
    CUresult result =
        cu.cuDeviceGetName(info->name + prefix, (int)sizeof info->name - prefix, device);
    return result ? result : cu.cuDeviceGetPCIBusId(info->bus_id, sizeof info->bus_id, device);
}

static mesh_status create_streams(mesh_device *device)
{
    cuda_state *state = enter(device);
    CUresult result = cu.cuEventCreate(&state->order, CU_EVENT_DISABLE_TIMING);
    if (!result) result = cu.cuEventCreate(&state->start, CU_EVENT_DEFAULT);
    if (!result) result = cu.cuEventCreate(&state->stop, CU_EVENT_DEFAULT);
    for (int i = 0; i < MESH_COUNT(state->streams) && !result; i++)
        result = cu.cuStreamCreate(&state->streams[i], CU_STREAM_NON_BLOCKING);
    device->native_stream = state->streams[MESH_STREAM_MAIN];
    return leave(result);
}

static mesh_status open_device(mesh_device *device, int index)
{
    cuda_state *state = device->state = calloc(1, sizeof *state);
    if (!state) return mesh_out_of_memory();

    CUresult result = cu.cuDeviceGet(&state->device, index);
    if (!result) result = describe(state->device, index, &device->info);
    if (!result) result = cu.cuDevicePrimaryCtxRetain(&state->context, state->device);
    mesh_status status = result ? check(result) : create_streams(device);
    if (status != MESH_OK) return MESH_FAIL(status, "cannot open cuda:%d: %s", index, mesh_error());

    int arch = 10 * attribute(state->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
               attribute(state->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return mesh_nvrtc_open(arch, &device->compiler);
}

static void close_device(mesh_device *device)
{
    cuda_state *state = device->state;
    if (state && state->context) {
        enter(device);
        CUevent events[] = {state->order, state->start, state->stop};
        for (int i = 0; i < MESH_COUNT(events); i++)
            if (events[i]) cu.cuEventDestroy(events[i]);
        for (int i = 0; i < MESH_COUNT(state->streams); i++)
            if (state->streams[i]) cu.cuStreamDestroy(state->streams[i]);
        pop_context();
        cu.cuDevicePrimaryCtxRelease(state->device);
    }
    free(state);
}

static mesh_status allocate(mesh_buffer *buffer)
{
    CUstream stream = enter(buffer->device)->streams[MESH_STREAM_MAIN];
    if (buffer->memory == MESH_MEMORY_PINNED)
        return leave(cu.cuMemAllocHost(&buffer->host, buffer->bytes));

    CUdeviceptr address = 0;
    /* compute-sanitizer counts all 16 bytes of a copy that reads only its first few. */
    CUresult result = cu.cuMemAlloc(&address, buffer->bytes + -buffer->bytes % 16);
    if (!result) result = cu.cuMemsetD8Async(address, 0, buffer->bytes, stream);
    if (!result)
        result = cu.cuStreamSynchronize(stream); /* the side stream may be first to use it */
    if (result && address) cu.cuMemFree(address);
    buffer->native = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    return leave(result);
}

static void release(mesh_buffer *buffer)
{
    cu.cuStreamSynchronize(enter(buffer->device)->streams[MESH_STREAM_MAIN]);
    if (buffer->host)
        cu.cuMemFreeHost(buffer->host);
    else
        cu.cuMemFree((CUdeviceptr)buffer->native);
    pop_context();
}

static CUresult start_upload(CUdeviceptr to, const void *host, mesh_copy copy, CUstream stream)
{
    if (copy.rows == 1) return cu.cuMemcpyHtoDAsync(to, host, copy.bytes, stream);
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .srcPitch = copy.host_pitch,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = to,
                          .dstPitch = copy.pitch,
                          .WidthInBytes = copy.bytes,
                          .Height = copy.rows};
    return cu.cuMemcpy2DAsync(&rows, stream);
}

static CUresult start_download(void *host, CUdeviceptr from, mesh_copy copy, CUstream stream)
{
    if (copy.rows == 1) return cu.cuMemcpyDtoHAsync(host, from, copy.bytes, stream);
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = from,
                          .srcPitch = copy.pitch,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = host,
                          .dstPitch = copy.host_pitch,
                          .WidthInBytes = copy.bytes,
                          .Height = copy.rows};
    return cu.cuMemcpy2DAsync(&rows, stream);
}

static mesh_status copy_rows(const mesh_buffer *buffer, mesh_copy copy, void *host,
                             mesh_direction direction)
{
    CUstream stream = enter(buffer->device)->streams[copy.stream];
    CUdeviceptr address = (CUdeviceptr)buffer->native + copy.offset;
    CUresult result = direction == MESH_TO_DEVICE ? start_upload(address, host, copy, stream)
                                                  : start_download(host, address, copy, stream);
    return leave(result || copy.is_queued ? result : cu.cuStreamSynchronize(stream));
}

static mesh_status wait_for_kernels(mesh_device *device)
{
    return leave(cu.cuStreamSynchronize(enter(device)->streams[MESH_STREAM_MAIN]));
}

static mesh_status order_side(mesh_device *device)
{
    cuda_state *state = enter(device);
    CUresult result = cu.cuEventRecord(state->order, state->streams[MESH_STREAM_MAIN]);
    if (!result) result = cu.cuStreamWaitEvent(state->streams[MESH_STREAM_SIDE], state->order, 0);
    return leave(result);
}

static mesh_status load(mesh_kernel *kernel, mesh_bytes binary)
{
    enter(kernel->device);
    CUmodule module = NULL;
    CUfunction function = NULL;
    CUresult result = cu.cuModuleLoadData(&module, binary.data);
    if (!result) result = cu.cuModuleGetFunction(&function, module, kernel->spec.name);
    if (!result)
        result = cu.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       kernel->spec.shared_bytes);
    kernel->module = module;
    kernel->function = function;
    mesh_status status = leave(result);
    return result == CUDA_ERROR_NOT_FOUND ? mesh_no_such_kernel() : status;
}

static void unload(mesh_kernel *kernel)
{
    if (!kernel->module) return;
    cu.cuStreamSynchronize(enter(kernel->device)->streams[MESH_STREAM_MAIN]);
    cu.cuModuleUnload(kernel->module);
    pop_context();
}

static mesh_status launch(mesh_kernel *kernel, int64_t blocks, const mesh_arg *args, int count)
{
    /* The driver reads as many as the kernel has parameters, so every slot holds an address. */
    static const int64_t zero = 0;
    const void *values[1 + MESH_MAX_ARGS];
    for (int i = 0; i < MESH_COUNT(values); i++)
        values[i] = i < count ? mesh_arg_value(&args[i]) : &zero;

    const mesh_kernel_spec *spec = &kernel->spec;
    CUlaunchAttribute attributes[2];
    unsigned attribute_count = 0;
    if (spec->starts_early && kernel->device->compiler.ptx_arch >= 90)
        attributes[attribute_count++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    if (spec->blocks_meet && kernel->device->info.blocks_can_meet)
        attributes[attribute_count++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {
        .gridDimX = (unsigned)blocks,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = spec->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = spec->shared_bytes,
        .hStream = enter(kernel->device)->streams[MESH_STREAM_MAIN],
        .attrs = attributes,
        .numAttrs = attribute_count,
    };
    return leave(cu.cuLaunchKernelEx(&config, kernel->function, (void **)values, NULL));
}

static mesh_status record(CUstream stream, mesh_work *work, void *context, CUgraphExec *replay_out)
{
    mesh_status status =
        check(cu.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    if (status != MESH_OK) return status;
    status = work(context);
    CUgraph graph = NULL;
    CUresult result = cu.cuStreamEndCapture(stream, &graph);
    if (status == MESH_OK)
        status = check(result ? result : cu.cuGraphInstantiateWithFlags(replay_out, graph, 0));
    if (graph) cu.cuGraphDestroy(graph);
    return status;
}

static CUresult time_replay(const cuda_state *state, CUgraphExec replay, double *seconds_out)
{
    CUstream stream = state->streams[MESH_STREAM_MAIN];
    float milliseconds = 0;
    CUresult result = cu.cuEventRecord(state->start, stream);
    if (!result) result = cu.cuGraphLaunch(replay, stream);
    if (!result) result = cu.cuEventRecord(state->stop, stream);
    if (!result) result = cu.cuStreamSynchronize(stream);
    if (!result) result = cu.cuEventElapsedTime(&milliseconds, state->start, state->stop);
    *seconds_out = 1e-3 * milliseconds;
    return result;
}

static mesh_status time_work(mesh_device *device, mesh_work *work, void *context, int runs,
                             double *seconds_out)
{
    cuda_state *state = enter(device);
    CUgraphExec replay = NULL;
    mesh_status status = work(context);
    if (status == MESH_OK)
        status = record(state->streams[MESH_STREAM_MAIN], work, context, &replay);
    for (int run = 0; run < runs && status == MESH_OK; run++)
        status = check(time_replay(state, replay, &seconds_out[run]));
    if (replay) cu.cuGraphExecDestroy(replay);
    pop_context();
    return status;
}

const mesh_backend mesh_cuda_backend = {
    .name = "cuda",
    .census = census,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .copy = copy_rows,
    .wait = wait_for_kernels,
    .order_side = order_side,
    .load = load,
    .unload = unload,
    .launch = launch,
    .time = time_work,
};
