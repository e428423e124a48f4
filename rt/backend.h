/* What a back end provides. The callers in rt/ have checked every argument. */
#ifndef MESH_RT_BACKEND_H
#define MESH_RT_BACKEND_H

#include "rt/compiler.h"
#include "rt/kernel.h"

typedef enum mesh_direction { MESH_TO_DEVICE, MESH_TO_HOST } mesh_direction;

/** A back end numbers its devices with the GPUs first. */
typedef struct mesh_census {
    int devices, gpus;
} mesh_census;

typedef struct mesh_backend {
    const char *name;
    /* With no devices, mesh_error() says why. */
    mesh_census (*census)(void);
    /* Fills in info, compiler and state. After a failure, close() is still called. */
    mesh_status (*open)(mesh_device *device, int index);
    void (*close)(mesh_device *device);

    mesh_status (*allocate)(mesh_buffer *buffer);
    void (*release)(mesh_buffer *buffer);
    mesh_status (*copy)(const mesh_buffer *buffer, mesh_copy copy, void *host,
                        mesh_direction direction);

    /* The rest is NULL for the cpu, which runs no device code and has finished on return. */
    mesh_status (*wait)(mesh_device *device);
    mesh_status (*order_side)(mesh_device *device);
    mesh_status (*load)(mesh_kernel *kernel, mesh_bytes binary);
    void (*unload)(mesh_kernel *kernel);
    mesh_status (*launch)(mesh_kernel *kernel, int64_t blocks, const mesh_arg *args, int count);
    /* Optional: without it the host's clock is used. */
    mesh_status (*time)(mesh_device *device, mesh_work *work, void *context, int runs,
                        double *seconds_out);
} mesh_backend;

extern const mesh_backend mesh_cuda_backend, mesh_opencl_backend, mesh_cpu_backend;

struct mesh_device {
    const mesh_backend *backend;
    mesh_device_info info;
    mesh_compiler compiler;
    void *state, *native_stream;
    bool check_bounds;
    mesh_kernel *kernels;
    mesh_buffer *launch_record; /* every kernel's first argument */
    mesh_buffer *workspace;     /* scratch for one CPU operation at a time */
};

struct mesh_buffer {
    mesh_device *device;
    mesh_memory memory;
    size_t bytes;
    void *native, *host;
};

struct mesh_kernel {
    mesh_device *device;
    mesh_kernel_spec spec; /* its strings live in `strings` */
    void *module, *function;
    mesh_kernel *next;
    char strings[];
};

/** Returns the address of what the driver passes: the scalar, or the buffer's native handle. */
static inline const void *mesh_arg_value(const mesh_arg *arg)
{
    return arg->value_bytes || !arg->buffer ? (const void *)&arg->i64 : &arg->buffer->native;
}

static inline mesh_status mesh_no_such_kernel(void)
{
    return MESH_FAIL(MESH_ERR_KERNEL, "the source has no MESH_KERNEL function of that name");
}

/** Frees a device's kernels. */
void mesh_kernels_free(mesh_device *device);

/** Refuses a device that gives a wrong answer to the questions of rt/known_answers.h. */
mesh_status mesh_device_self_test(mesh_device *device);

#endif
