/* NVRTC as a mesh_compiler. It needs no GPU, so the build uses it too. */
#ifndef MESH_RT_CUDA_NVRTC_COMPILER_H
#define MESH_RT_CUDA_NVRTC_COMPILER_H

#include "rt/compiler.h"

/** Sets up a compiler of cubins for sm_`arch`. They pass mesh_check_ptx(). Nothing to close. */
mesh_status mesh_nvrtc_open(int arch, mesh_compiler *compiler_out);

#endif
