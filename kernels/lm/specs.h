/* Fits this family's kernels to a model and a device. The build compiles these too. */
#ifndef MESH_KERNELS_LM_SPECS_H
#define MESH_KERNELS_LM_SPECS_H

#include "kernels/lm/engine.h"

/** The layouts of weights and keys on every device but the cpu. */
enum { MESH_DEVICE_PANEL = 1, MESH_DEVICE_KEY_GROUP = 4 };

/** Returns the most rows, up to MESH_GROUP_ROWS, for which the decoding kernel fits. It may be 0.
 */
int mesh_decode_most_rows(const mesh_device_info *device, const mesh_engine_plan *plan);

/** Deals each stage's outputs to the blocks of the decoding kernel for `rows`. */
void mesh_decode_deal(const mesh_device_info *device, const mesh_engine_plan *plan, int rows);

mesh_kernel_spec mesh_decode_spec(const mesh_device_info *device, const mesh_engine_plan *plan,
                                  int rows);
mesh_kernel_spec mesh_attend_spec(const mesh_device_info *device, const mesh_engine_plan *plan);
mesh_kernel_spec mesh_normalize_spec(const mesh_engine_plan *plan);
mesh_kernel_spec mesh_elements_spec(void);

#endif
