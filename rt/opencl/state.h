/* What the files of the OpenCL back end share. */
#ifndef MESH_RT_OPENCL_STATE_H
#define MESH_RT_OPENCL_STATE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "rt/backend.h"

typedef struct mesh_opencl_state {
    cl_device_id device;
    cl_context context;
    cl_command_queue queues[2];
    int registers_per_unit; /* on NVIDIA's devices, and otherwise 0 */
} mesh_opencl_state;

mesh_status mesh_opencl_check(cl_int error);

/** Sets up device->compiler. */
void mesh_opencl_compiler_open(mesh_device *device);

mesh_status mesh_opencl_load(mesh_kernel *kernel, mesh_bytes binary);
void mesh_opencl_unload(mesh_kernel *kernel);

/** Returns a device's numeric property, or 0 if it has none such. Little-endian hosts only. */
uint64_t mesh_opencl_property(cl_device_id device, cl_device_info which);

#endif
