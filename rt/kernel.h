/* Compiling device code (see rt/ctx.h) for a CUDA or OpenCL device, and launching it. */
#ifndef MESH_RT_KERNEL_H
#define MESH_RT_KERNEL_H

#include <stdint.h>

#include "rt/device.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MESH_MAX_DEFINES = 40, MESH_MAX_ARGS = 32 };

typedef struct mesh_kernel mesh_kernel;

/** What to compile. Start from all zeros. */
typedef struct mesh_kernel_spec {
    const char *name;    /* the MESH_KERNEL function */
    const char *source;  /* its text, which may #include the library's device headers */
    int threads;         /* in a block */
    int shared_bytes;    /* for a block to take with mesh_shared_take() */
    int blocks_per_unit; /* limit registers so that this many blocks fit on a multiprocessor */
    bool starts_early;   /* it calls mesh_await_earlier_kernels() before it touches a buffer */
    bool blocks_meet;    /* all must run at once, where the device can: see rt/handover.h */
    bool check_bounds;   /* of shared memory; MESH_CHECK_BOUNDS=1 turns it on for all kernels */
    int define_count;
    struct mesh_define {
        const char *name;
        int64_t value;
    } defines[MESH_MAX_DEFINES];
} mesh_kernel_spec;

/** Adds `#define name value`. Passing MESH_MAX_DEFINES makes mesh_kernel_get() fail. */
void mesh_kernel_define(mesh_kernel_spec *spec, const char *name, int64_t value);

/**
 * Returns the kernel from the device's memory, the disk cache or the compiler, in that order.
 *
 * Memory: the device owns the kernel. Nothing in `spec` is needed after the call.
 * Errors: MESH_ERR_KERNEL with the compiler's log, or if the code fuses or approximates a float
 *   operation; MESH_ERR_ARGUMENT if a block does not fit the device, or on the cpu back end.
 */
mesh_status mesh_kernel_get(mesh_device *device, const mesh_kernel_spec *spec,
                            mesh_kernel **kernel_out);

/** One argument of a kernel. Make it with a function below that matches the parameter's type. */
typedef struct mesh_arg {
    size_t value_bytes; /* 0 for a buffer */
    union {
        const mesh_buffer *buffer;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    };
} mesh_arg;

mesh_arg mesh_arg_buffer(const mesh_buffer *buffer); /* NULL gives a null pointer */
mesh_arg mesh_arg_i32(int32_t value);
mesh_arg mesh_arg_i64(int64_t value);
mesh_arg mesh_arg_f32(float value);
mesh_arg mesh_arg_f64(double value);

/**
 * Queues `blocks` blocks on the main stream. `args` are the parameters after the mesh_launch.
 * A kernel that checks its bounds is waited for, and gives MESH_ERR_KERNEL if it left them.
 */
mesh_status mesh_kernel_launch(mesh_kernel *kernel, int64_t blocks, const mesh_arg *args,
                               int arg_count);

#ifdef __cplusplus
}
#endif

#endif
