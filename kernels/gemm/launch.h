/* The two ways to run a product that mesh_device_gemm() has checked and put in plain form. */
#ifndef MESH_KERNELS_GEMM_LAUNCH_H
#define MESH_KERNELS_GEMM_LAUNCH_H

#include "kernels/gemm/gemm.h"

/** Describes the library's kernel for a product. The build compiles these too. */
mesh_status mesh_gemm_spec(const mesh_device_info *device, const mesh_product *product,
                           mesh_kernel_spec *spec_out, int64_t *blocks_out);

/** With `compute` false, each only compiles and allocates. */
mesh_status mesh_gemm_launch(mesh_device *device, const mesh_product *product, bool compute);
mesh_status mesh_gemm_on_cpu(mesh_device *device, const mesh_product *product, bool compute);

/** Returns the same product with every matrix transposed, as B' A' = C'. It has the same bits. */
mesh_product mesh_product_transposed(const mesh_product *product);

#endif
