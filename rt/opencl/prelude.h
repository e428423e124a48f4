/* The OpenCL C 1.2 spelling of what rt/ctx.h promises. */
#ifndef MESH_RT_OPENCL_PRELUDE_H
#define MESH_RT_OPENCL_PRELUDE_H

#pragma OPENCL FP_CONTRACT OFF

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define MESH_HAS_F64 1
#else
#define MESH_HAS_F64 0
#endif

/* OpenCL has no portable output to inspect, so what fuses or approximates is refused by name. */
#pragma GCC poison FP_CONTRACT contract fma mad __builtin_fma __builtin_fmaf fmin fmax ldexp frexp
#pragma GCC poison exp exp2 exp10 expm1 log log2 log10 log1p pow pown powr rootn rsqrt cbrt hypot
#pragma GCC poison sin cos tan sinpi cospi tanpi sincos asin acos atan atan2 asinpi acospi atanpi
#pragma GCC poison atan2pi sinh cosh tanh asinh acosh atanh erf erfc lgamma tgamma smoothstep
#pragma GCC poison native_divide native_recip native_sqrt native_rsqrt native_powr native_exp
#pragma GCC poison native_exp2 native_exp10 native_log native_log2 native_log10 native_sin
#pragma GCC poison native_cos native_tan half_divide half_recip half_sqrt half_rsqrt half_powr
#pragma GCC poison half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_sin half_cos
#pragma GCC poison half_tan normalize fast_normalize fast_length fast_distance

/* These are good names for variables, so only calls are refused. */
#undef dot
#undef cross
#undef mix
#undef length
#undef distance
#define dot(a, b) refused_as_a_fused_operation
#define cross(a, b) refused_as_a_fused_operation
#define mix(a, b, weight) refused_as_a_fused_operation
#define length(a) refused_as_a_fused_operation
#define distance(a, b) refused_as_a_fused_operation

typedef char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define MESH_KERNEL __kernel __attribute__((reqd_work_group_size(MESH_THREADS, 1, 1)))
#define MESH_FUNCTION static inline __attribute__((always_inline))
#define MESH_GLOBAL __global
#define MESH_LOCAL __local
#define mesh_sqrt(x) sqrt(x)

#define MESH_THREAD_INDEX ((int)((uint)get_local_id(0) % MESH_THREADS)) /* states its range */
#define MESH_BLOCK_INDEX ((int64_t)get_group_id(0))
#define MESH_BLOCK_COUNT ((int64_t)get_num_groups(0))
#define MESH_BLOCK_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define MESH_DECLARE_SHARED(name) \
    __local uint4 name[MESH_SHARED_BYTES ? (MESH_SHARED_BYTES + 15) / 16 : 1]
#define MESH_PTX_SHARED_ADDRESS(pointer) ((uint32_t)(size_t)(pointer))
#define MESH_ATOMIC_MAX(pointer, value) atomic_max(pointer, value)
#define MESH_ATOMIC_OR(pointer, bits) atomic_or(pointer, bits)

#endif
