#include "rt/backend.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "rt/util.h"

#if !MESH_WITH_CUDA
static mesh_census cuda_left_out(void)
{
    return MESH_FAIL((mesh_census){0}, "meshrt was built without the CUDA toolkit");
}

const mesh_backend mesh_cuda_backend = {.name = "cuda", .census = cuda_left_out};
#endif

/* "auto" tries them in this order. */
static const mesh_backend *const backends[] = {
    [MESH_CUDA] = &mesh_cuda_backend,
    [MESH_OPENCL] = &mesh_opencl_backend,
    [MESH_CPU] = &mesh_cpu_backend,
};

typedef struct choice {
    mesh_backend_id backend;
    int index;
} choice;

static choice choose_automatically(int turn)
{
    for (int id = 0; id < MESH_COUNT(backends); id++) {
        int gpus = backends[id]->census().gpus;
        if (gpus > 0) return (choice){id, turn % gpus};
    }
    return (choice){MESH_CPU, 0};
}

/* Parses BACKEND or BACKEND:N. Without a number the index is -1. */
static bool parse_name(const char *name, choice *named)
{
    size_t length = strcspn(name, ":");
    long index = -1;
    if (name[length] == ':') {
        const char *digits = name + length + 1;
        if (!*digits || digits[strspn(digits, "0123456789")]) return false;
        index = strtol(digits, NULL, 10);
    }
    for (int id = 0; id < MESH_COUNT(backends); id++)
        if (strlen(backends[id]->name) == length && !strncmp(name, backends[id]->name, length)) {
            *named = (choice){id, (int)mesh_min(index, INT_MAX)};
            return true;
        }
    return false;
}

static mesh_status choose(const char *name, int turn, choice *chosen)
{
    if (turn < 0) return MESH_FAIL(MESH_ERR_ARGUMENT, "a device's turn cannot be %d", turn);
    if (!name || !strcmp(name, "auto")) {
        *chosen = choose_automatically(turn);
        return MESH_OK;
    }
    if (!parse_name(name, chosen))
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "unknown device '%s': use auto, cuda[:N], opencl[:N] or cpu", name);

    mesh_census found = backends[chosen->backend]->census();
    if (found.devices == 0)
        return MESH_FAIL(MESH_ERR_DEVICE, "device %s is missing: %s", name, mesh_error());
    if (chosen->index >= found.devices)
        return MESH_FAIL(MESH_ERR_DEVICE, "device %s is missing: the last one here is %s:%d", name,
                         backends[chosen->backend]->name, found.devices - 1);
    if (chosen->index < 0) chosen->index = turn % (found.gpus ? found.gpus : found.devices);
    return MESH_OK;
}

static mesh_status open_device(const char *name, mesh_device_options options,
                               mesh_device **device_out)
{
    choice chosen = {0};
    mesh_status status = choose(name, options.turn, &chosen);
    if (status != MESH_OK) return status;

    mesh_device *device = calloc(1, sizeof *device);
    if (!device) return mesh_out_of_memory();
    const char *check_bounds = getenv("MESH_CHECK_BOUNDS");
    device->check_bounds = check_bounds && !strcmp(check_bounds, "1");
    device->backend = backends[chosen.backend];
    device->info.backend = chosen.backend;

    status = device->backend->open(device, chosen.index);
    if (status == MESH_OK) status = mesh_device_self_test(device);
    if (status != MESH_OK) {
        mesh_device_close(device);
        return status;
    }
    mesh_device_set_threads(device, options.threads);
    *device_out = device;
    return MESH_OK;
}

mesh_status mesh_device_open(const char *name, const mesh_device_options *options,
                             mesh_device **device_out)
{
    /* A driver's threads inherit the floating-point mode of the thread that starts them. */
    fenv_t callers = mesh_enter_ieee();
    mesh_status status =
        open_device(name, options ? *options : (mesh_device_options){0}, device_out);
    fesetenv(&callers);
    return status;
}

void mesh_device_close(mesh_device *device)
{
    if (!device) return;
    mesh_buffer_free(device->workspace);
    mesh_buffer_free(device->launch_record);
    mesh_kernels_free(device);
    device->backend->close(device);
    free(device);
}

const mesh_device_info *mesh_device_describe(const mesh_device *device)
{
    return &device->info;
}

void mesh_device_set_threads(mesh_device *device, int threads)
{
    if (device->info.backend == MESH_CPU && threads > 0) device->info.units = threads;
}

mesh_status mesh_device_wait(mesh_device *device)
{
    return device->backend->wait ? device->backend->wait(device) : MESH_OK;
}

mesh_status mesh_device_order_side(mesh_device *device)
{
    return device->backend->order_side ? device->backend->order_side(device) : MESH_OK;
}

void *mesh_device_native_stream(const mesh_device *device)
{
    return device->native_stream;
}

mesh_status mesh_device_time(mesh_device *device, mesh_work *work, void *context, int runs,
                             double *seconds_out)
{
    /* A kernel that checks its bounds is waited for, which a recording cannot hold. */
    if (device->backend->time && !device->check_bounds)
        return device->backend->time(device, work, context, runs, seconds_out);

    mesh_status status = MESH_OK;
    for (int run = -1; run < runs && status == MESH_OK; run++) {
        double start = mesh_seconds();
        status = work(context);
        if (status == MESH_OK) status = mesh_device_wait(device);
        if (run >= 0) seconds_out[run] = mesh_seconds() - start;
    }
    return status;
}
