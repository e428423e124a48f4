/*
 * A file of CPU loops is compiled once for each kind of vector and element type. It ends with
 * `const type MESH_CPU_VARIANT(name) = {...}`, and its user picks one from MESH_CPU_VARIANTS(name).
 */
#ifndef MESH_RT_CPU_VARIANTS_H
#define MESH_RT_CPU_VARIANTS_H

#define MESH_CPU_VARIANT(name) MESH_CPU_NAME(name, MESH_CPU_SUFFIX)
#define MESH_CPU_NAME(name, suffix) MESH_CPU_JOIN(name, suffix)
#define MESH_CPU_JOIN(name, suffix) name##_##suffix

#define MESH_DECLARE_CPU_VARIANTS(type, name)                                               \
    extern const type name##_generic_32, name##_generic_64, name##_avx2_32, name##_avx2_64, \
        name##_avx512_32, name##_avx512_64

/** The rows of a table of pointers, indexed by mesh_isa and then mesh_type, or for f32 alone. */
#define MESH_CPU_PAIR(name)    \
    {                          \
        &name##_32, &name##_64 \
    }
#ifdef __x86_64__
#define MESH_CPU_VARIANTS(name) \
    MESH_CPU_PAIR(name##_generic), MESH_CPU_PAIR(name##_avx2), MESH_CPU_PAIR(name##_avx512)
#define MESH_CPU_F32_VARIANTS(name) &name##_generic_32, &name##_avx2_32, &name##_avx512_32
#else
#define MESH_CPU_F32_VARIANTS(name) &name##_generic_32
#define MESH_CPU_VARIANTS(name) MESH_CPU_PAIR(name##_generic)
#endif

#endif
