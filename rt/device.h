/*
 * One device: its memory and its streams. Nothing here knows of MPI.
 * A device and everything made from it belong to one thread at a time.
 */
#ifndef MESH_RT_DEVICE_H
#define MESH_RT_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

#include "rt/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mesh_device mesh_device;
typedef struct mesh_buffer mesh_buffer;

typedef enum mesh_backend_id { MESH_CUDA, MESH_OPENCL, MESH_CPU } mesh_backend_id;

/** The vector instructions that the cpu back end runs. */
typedef enum mesh_isa { MESH_ISA_GENERIC, MESH_ISA_AVX2, MESH_ISA_AVX512 } mesh_isa;

/** All zeros is a valid choice. */
typedef struct mesh_device_options {
    int turn;    /* which device a name without a number takes, modulo their count */
    int threads; /* for the cpu back end; 0 means OpenMP's default */
} mesh_device_options;

typedef struct mesh_device_info {
    mesh_backend_id backend;
    char name[160];        /* "cuda:0 NVIDIA H100 80GB HBM3" */
    char bus_id[16];       /* the PCI address, or empty */
    bool is_gpu;           /* otherwise its buffers take host memory */
    bool is_nvidia_opencl; /* NVIDIA's own OpenCL driver */
    bool has_f64;          /* with subnormals and correct rounding */
    bool blocks_can_meet;  /* a kernel's blocks may wait for each other */
    int units;             /* multiprocessors, or the cpu back end's threads */
    int max_threads;       /* in one block */
    size_t shared_bytes;   /* for one block */
    mesh_isa isa;
    size_t held_bytes, peak_bytes; /* in buffers, now and at most */
} mesh_device_info;

/**
 * Opens "cuda[:N]", "opencl[:N]", "cpu", or "auto" (or NULL): a GPU if there is one, else the CPU.
 * The device must pass a known-answer test of its arithmetic. `options` may be NULL.
 *
 * Errors: MESH_ERR_ARGUMENT for an unknown name, MESH_ERR_DEVICE if it is missing or fails.
 */
mesh_status mesh_device_open(const char *name, const mesh_device_options *options,
                             mesh_device **device_out);

/** Frees the device and its kernels. Free its buffers first. Accepts NULL. */
void mesh_device_close(mesh_device *device);

const mesh_device_info *mesh_device_describe(const mesh_device *device);

/** Sets how many threads the cpu back end uses. Other back ends have no such setting. */
void mesh_device_set_threads(mesh_device *device, int threads);

/** Work on a stream runs in order. Kernels use the main one; copies on the side overlap them. */
typedef enum mesh_stream { MESH_STREAM_MAIN, MESH_STREAM_SIDE } mesh_stream;

/** Waits for the kernels launched so far. A kernel's failure may surface here. */
mesh_status mesh_device_wait(mesh_device *device);

/** Holds later copies on the side stream until the kernels launched so far have ended. */
mesh_status mesh_device_order_side(mesh_device *device);

/** Returns the main stream as a CUstream or cl_command_queue, for a vendor's library. */
void *mesh_device_native_stream(const mesh_device *device);

/** Launches kernels on the main stream, without waiting, copying or allocating after the first
 * time. */
typedef mesh_status mesh_work(void *context);

/**
 * Runs `work` once to warm up, then `runs` times more, and gives each of those runs' seconds.
 * CUDA replays a recording, so the host's launch time is not counted.
 */
mesh_status mesh_device_time(mesh_device *device, mesh_work *work, void *context, int runs,
                             double *seconds_out);

typedef enum mesh_memory {
    MESH_MEMORY_DEVICE, /* for kernels; starts as zeros */
    MESH_MEMORY_PINNED, /* host memory that the device copies at full speed; starts undefined */
} mesh_memory;

/** Errors: MESH_ERR_MEMORY. */
mesh_status mesh_buffer_create(mesh_device *device, mesh_memory memory, size_t bytes,
                               mesh_buffer **buffer_out);

/** Frees the buffer once the kernels launched so far have ended. Accepts NULL. */
void mesh_buffer_free(mesh_buffer *buffer);

/** Grows *buffer, which may be NULL, to at least `bytes`. Growing loses the contents. */
mesh_status mesh_buffer_reserve(mesh_device *device, mesh_memory memory, size_t bytes,
                                mesh_buffer **buffer);

size_t mesh_buffer_bytes(const mesh_buffer *buffer);

/** Returns whether the device's kernels may use the buffer. */
bool mesh_buffer_is_on(const mesh_buffer *buffer, const mesh_device *device);

/** Returns the host's address of a pinned or cpu buffer, and otherwise NULL. */
void *mesh_buffer_host(const mesh_buffer *buffer);

/** Returns the buffer as a CUdeviceptr, cl_mem or host pointer, for a vendor's library. */
void *mesh_buffer_native(const mesh_buffer *buffer);

/** `rows` runs of `bytes` each. Run r is at offset + r * pitch, and r * host_pitch on the host. */
typedef struct mesh_copy {
    size_t offset, bytes;
    size_t rows, pitch, host_pitch;
    mesh_stream stream;
    bool is_queued; /* it may be unfinished until the stream is next waited for */
} mesh_copy;

/** Describes a copy of one run on the main stream. */
static inline mesh_copy mesh_copy_run(size_t offset, size_t bytes)
{
    mesh_copy copy = {offset, bytes, 1, bytes, bytes, MESH_STREAM_MAIN};
    return copy;
}

/** Each follows the earlier work of its stream, and is complete on return unless it is queued. */
mesh_status mesh_buffer_write(mesh_buffer *buffer, mesh_copy copy, const void *host);
mesh_status mesh_buffer_read(const mesh_buffer *buffer, mesh_copy copy, void *host);

#ifdef __cplusplus
}
#endif

#endif
