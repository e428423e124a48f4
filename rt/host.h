/* The machine that this process runs on. */
#ifndef MESH_RT_HOST_H
#define MESH_RT_HOST_H

#include "rt/device.h"

/**
 * Fails unless the machine, and this process's control group, can give `bytes` more.
 * Linux grants larger allocations than it can back, and kills the process that then uses them.
 */
mesh_status mesh_host_has_room(double bytes);

/** Gives a cpu device's scratch memory, 64-byte aligned and valid until the next call. */
mesh_status mesh_host_workspace(mesh_device *device, size_t bytes, void **memory_out);

#endif
