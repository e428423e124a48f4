/* The kernels of these tests. The programs carry their text, so they need no source tree. */
#ifndef MESH_TESTS_RT_KERNELS_H
#define MESH_TESTS_RT_KERNELS_H

#include "rt/compiler.h"

extern const struct mesh_embedded_file test_kernels[];

/** Describes the kernel `name` of the file NAME.kernel.c. */
mesh_kernel_spec test_kernel_spec(const char *name, int threads, int shared_bytes);

/** Compiles a kernel for the test device, which must succeed, and launches it. */
mesh_status launch(const mesh_kernel_spec *spec, int64_t blocks, const mesh_arg *args, int count);

#endif
