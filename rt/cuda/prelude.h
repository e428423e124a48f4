/* The CUDA spelling of what rt/ctx.h promises. */
#ifndef MESH_RT_CUDA_PRELUDE_H
#define MESH_RT_CUDA_PRELUDE_H

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;

#define MESH_KERNEL extern "C" __global__ __launch_bounds__(MESH_THREADS, MESH_BLOCKS_PER_UNIT)
#define MESH_FUNCTION static __device__ __forceinline__
#define MESH_GLOBAL
#define MESH_LOCAL
#define MESH_HAS_F64 1
#define mesh_sqrt(x) sqrt(x)
#define __asm__ asm

#define MESH_THREAD_INDEX (__builtin_assume(threadIdx.x < MESH_THREADS), (int)threadIdx.x)
#define MESH_BLOCK_INDEX ((int64_t)blockIdx.x)
#define MESH_BLOCK_COUNT ((int64_t)gridDim.x)
#define MESH_BLOCK_BARRIER __syncthreads()
#define MESH_DECLARE_SHARED(name)                  \
    extern __shared__ uint4 mesh_dynamic_shared[]; \
    void *name = __cvta_shared_to_generic(mesh_keep(MESH_PTX_SHARED_ADDRESS(mesh_dynamic_shared)))
#define MESH_PTX_SHARED_ADDRESS(pointer) ((uint32_t)__cvta_generic_to_shared(pointer))
#define MESH_ATOMIC_MAX(pointer, value) atomicMax(pointer, value)
#define MESH_ATOMIC_OR(pointer, bits) atomicOr(pointer, bits)

#endif
