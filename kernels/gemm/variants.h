/* Choosing among the tuned tile shapes. */
#ifndef MESH_KERNELS_GEMM_VARIANTS_H
#define MESH_KERNELS_GEMM_VARIANTS_H

#include "kernels/gemm/gemm.h"

/** Returns the shape that should be quickest for the product on `units` multiprocessors. */
mesh_tile_shape mesh_tile_pick(const mesh_product *product, int units);

/** Returns the shape that a product runs with. Its own tile is all zeros or has been checked. */
mesh_tile_shape mesh_tile_resolve(const mesh_device_info *device, const mesh_product *product);

#endif
